---
- name: Stop sharp_am first, if SHARP is being turned off
  ansible.builtin.import_role:
    name: railwright.fabric.sharp
    tasks_from: before_opensm
  when: "'sharp' in __rollout_roles"

- name: Configure the subnet managers
  ansible.builtin.import_role:
    name: railwright.fabric.opensm
    rolespec_validate: false
  when: "'opensm' in __rollout_roles"

- name: Configure SHARP
  ansible.builtin.import_role:
    name: railwright.fabric.sharp
    rolespec_validate: false
  when: "'sharp' in __rollout_roles"
