---
- name: Find where the lock is kept and the scheduler is asked
  railwright.fabric.rollout_step:
    step: find_hosts
  run_once: true

- name: Read the lock
  ansible.builtin.import_tasks: on_managers.yml
  vars:
    __rollout_step: read_lock
    __rollout_hosts: lock_hosts
  when: __rollout_awaited.holder is not none

- name: Say whether the pause still has its cause
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: look
