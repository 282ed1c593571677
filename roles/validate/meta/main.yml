---
galaxy_info:
  author: The Railwright maintainers
  description: Runs benchmarks, and proves what carried their traffic
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
