---
galaxy_info:
  author: The Railwright maintainers
  description: Plans, drains, gates and restores, one stage at a time
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
