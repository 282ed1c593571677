---
galaxy_info:
  author: The Railwright maintainers
  description: Let NICs reach GPU memory, and check the path between them
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
