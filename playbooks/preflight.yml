---
- name: Check the inventory
  hosts: all
  strategy: linear
  gather_facts: false
  tags: always
  tasks:
    - name: Check the inventory
      ansible.builtin.import_role:
        name: railwright.fabric.railwright
        tasks_from: check
