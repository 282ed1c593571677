---
galaxy_info:
  author: The Railwright maintainers
  description: Have a GPU node check itself at boot, on a timer and before jobs
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
