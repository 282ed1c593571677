---
# Runs benchmarks on the GPU nodes that are idle, and judges their logs.
- name: Check the inventory
  ansible.builtin.import_playbook: preflight.yml
  vars:
    __railwright_needs: gpu_nodes

- name: Validate the fabric
  hosts: "{{ lookup('railwright.fabric.run', 'gpu_nodes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Run and judge the benchmarks
      ansible.builtin.import_role:
        name: railwright.fabric.validate
        rolespec_validate: false
