---
galaxy_info:
  author: The Railwright maintainers
  description: Configure OpenSM, standbys first, and prove the engine that ran
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
