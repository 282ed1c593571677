---
- name: Check the inventory
  # With no inventory at all, Ansible would skip every play and exit 0.
  hosts: "{{ 'all' if groups['all'] else 'localhost' }}"
  strategy: linear
  gather_facts: false
  tags: always
  tasks:
    - name: Check the inventory
      ansible.builtin.import_role:
        name: railwright.fabric.railwright
        tasks_from: check
