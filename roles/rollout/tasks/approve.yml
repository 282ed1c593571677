---
- name: Open the hosts' backups, after any change that an interrupted run left going
  ansible.builtin.import_tasks: backups.yml
  vars:
    __rollout_opens: true

- name: Read the hosts before the change
  ansible.builtin.import_tasks: read.yml
  vars:
    __drift_read_fabric: false

- name: Refuse a stale plan or a closing window
  railwright.fabric.rollout_step:
    step: approve
  run_once: true
