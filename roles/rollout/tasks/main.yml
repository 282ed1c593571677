---
- name: Plan the rollout
  ansible.builtin.import_tasks: plan.yml
