---
- name: Open the run
  ansible.builtin.import_tasks: open.yml
  vars:
    __rollout_mode: rollback

- name: Ask each host what its backups would undo
  ansible.builtin.import_tasks: backups.yml
  when: __rollout_order.backup_names | length > 0

- name: Make the plan, and refuse what may not be done
  railwright.fabric.rollout_step:
    step: plan
  run_once: true
