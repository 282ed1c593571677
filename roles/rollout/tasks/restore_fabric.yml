---
- name: Stop sharp_am, if it did not run before
  ansible.builtin.import_role:
    name: railwright.fabric.sharp
    tasks_from: before_restore

- name: Restore the subnet managers
  ansible.builtin.import_role:
    name: railwright.fabric.opensm
    tasks_from: restore

- name: Restore SHARP
  ansible.builtin.import_role:
    name: railwright.fabric.sharp
    tasks_from: restore
