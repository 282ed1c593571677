---
- name: Choose where the lock is kept and the scheduler is asked
  railwright.fabric.rollout_step:
    step: begin
    mode: "{{ __rollout_mode | default('apply') }}"
    plan_only: "{{ __rollout_plan_only | default(false) }}"
  run_once: true

- name: Take the fabric's lock
  ansible.builtin.import_tasks: on_managers.yml
  vars:
    __rollout_step: lock
    __rollout_hosts: lock_hosts
