---
- name: Write the NCCL settings that all ranks of a job must share
  ansible.builtin.import_role:
    name: railwright.fabric.nccl
    rolespec_validate: false
  when: "'nccl' in __rollout_roles"
