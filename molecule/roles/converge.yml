---
# Each role by itself, as someone else's playbook would use it: on the upstream flavour, as a user with sudo.
- name: Check the firmware
  hosts: subnet_managers:gpu_nodes
  gather_facts: false
  roles:
    - railwright.fabric.firmware

- name: Configure the fabric
  hosts: subnet_managers
  gather_facts: false
  roles:
    - railwright.fabric.opensm
    - railwright.fabric.sharp
    - railwright.fabric.topology

- name: Configure the nodes
  hosts: gpu_nodes
  gather_facts: false
  roles:
    - railwright.fabric.acs
    - railwright.fabric.gpudirect
    - railwright.fabric.nccl
