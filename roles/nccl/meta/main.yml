---
galaxy_info:
  author: The Railwright maintainers
  description: Write NCCL's environment files from a node's own hardware
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
