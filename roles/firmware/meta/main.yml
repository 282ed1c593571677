---
galaxy_info:
  author: The Railwright maintainers
  description: Checks the firmware of InfiniBand adapters and switches, and flashes nothing
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
