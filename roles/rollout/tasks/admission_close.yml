---
- name: Confirm that the lock is still this run's
  ansible.builtin.import_tasks: on_managers.yml
  vars:
    __rollout_step: confirm_lock
    __rollout_hosts: locked

- name: Judge the benchmarks, and accept the cables of the nodes that have passed
  railwright.fabric.rollout_step:
    step: admission.accept
  run_once: true

- name: Resume those nodes, and give each of the others its reason
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: admission.release

- name: Write the journal's last entry, and send notice
  railwright.fabric.rollout_step:
    step: admission.close
  run_once: true

- name: Release the fabric's lock
  ansible.builtin.import_tasks: on_managers.yml
  vars:
    __rollout_step: unlock
    __rollout_hosts: locked

- name: Give the verdict
  railwright.fabric.rollout_step:
    step: verdict
  run_once: true
