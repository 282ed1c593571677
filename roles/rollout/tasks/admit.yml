---
- name: Confirm that the lock is still this rollout's
  ansible.builtin.import_tasks: on_managers.yml
  vars:
    __rollout_step: confirm_lock
    __rollout_hosts: locked

- name: Confirm that the fabric still has its master
  ansible.builtin.import_tasks: on_managers.yml
  vars:
    __rollout_step: watch_master
    __rollout_hosts: watched_managers

- name: Admit the stage
  railwright.fabric.rollout_step:
    step: admit
  run_once: true
