---
galaxy_info:
  author: The Railwright maintainers
  description: Reads the whole cluster, changes nothing, and reports how it differs from the inventory
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
