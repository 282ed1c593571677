---
- name: Read the hosts before the change
  ansible.builtin.import_tasks: read.yml
  vars:
    __drift_read_fabric: false

- name: Refuse a stale plan or a closing window
  railwright.fabric.rollout_step:
    step: approve
  run_once: true
