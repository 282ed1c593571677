---
namespace: railwright
name: fabric
version: 0.1.0
readme: README.md
authors:
  - The Railwright maintainers
description: Turn on adaptive routing, SHARP and GPUDirect RDMA across an InfiniBand GPU cluster, and prove it
license:
  - GPL-3.0-or-later
tags: [infrastructure, networking, linux, infiniband, gpu]
build_ignore:
  - .*
  - "*.tar.gz"
  - ansible.cfg
  - benchmarks
  - collections
  - dist
  - library
  - molecule
  - pyproject.toml
  - requirements
  - scripts
  - site.yml
  - src
  - tests
