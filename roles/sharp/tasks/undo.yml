---
- name: Stop sharp_am
  ansible.builtin.import_tasks: before_restore.yml

- name: Restore the subnet managers
  ansible.builtin.include_role:
    name: railwright.fabric.opensm
    tasks_from: restore
  vars:
    __opensm_given_backup_id: "{{ __sharp_backup_id }}"

- name: Restore sharp_am
  ansible.builtin.import_tasks: restore.yml
