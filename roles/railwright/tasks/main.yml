---
- name: Check the inventory
  ansible.builtin.import_tasks: check.yml
