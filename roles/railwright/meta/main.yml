---
galaxy_info:
  author: The Railwright maintainers
  description: Checks the inventory before any host is touched
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
