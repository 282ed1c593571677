---
galaxy_info:
  author: The Railwright maintainers
  description: Set PCIe ACS for GPUDirect RDMA, now and at every boot
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
