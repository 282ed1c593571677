---
# An image for AWX or ansible-navigator. From the repository's root:
#   ansible-galaxy collection build --output-path dist
#   ansible-builder build --tag railwright-ee
version: 3

images:
  base_image:
    name: registry.access.redhat.com/ubi9/ubi:latest

additional_build_files:
  - src: dist/railwright-fabric-*.tar.gz
    dest: collection

dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19
  ansible_runner:
    package_pip: ansible-runner
  system:
    - openssh-clients
  # Its Python packages come from meta/ee-requirements.txt.
  galaxy:
    collections:
      - name: /tmp/railwright-fabric.tar.gz
        type: file

additional_build_steps:
  prepend_galaxy:
    - COPY _build/collection/railwright-fabric-*.tar.gz /tmp/railwright-fabric.tar.gz
