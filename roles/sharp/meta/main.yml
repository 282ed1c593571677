---
galaxy_info:
  author: The Railwright maintainers
  description: Run SHARP on the master subnet manager, and prove that it works
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
