---
galaxy_info:
  author: The Railwright maintainers
  description: Check an InfiniBand fabric's cabling, port counters and traffic balance
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
