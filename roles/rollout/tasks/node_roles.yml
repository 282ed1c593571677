---
# Written by scripts/generate.py from plugin_utils/subjects/table.py. Change that, and run it.
- name: Run the acs role
  ansible.builtin.import_role:
    name: railwright.fabric.acs
    rolespec_validate: false
  when: ('acs' in __rollout_roles)

- name: Run the gpudirect role
  ansible.builtin.import_role:
    name: railwright.fabric.gpudirect
    rolespec_validate: false
  when: ('gpudirect' in __rollout_roles)

- name: Run the nccl role
  ansible.builtin.import_role:
    name: railwright.fabric.nccl
    rolespec_validate: false
  when: ('nccl' in __rollout_roles)

- name: Run the health role
  ansible.builtin.import_role:
    name: railwright.fabric.health
    rolespec_validate: false
  when: ('health' in __rollout_roles)
