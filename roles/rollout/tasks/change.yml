---
- name: Change the hosts, and read them again
  ansible.builtin.import_tasks: run_roles.yml

- name: Judge the stage
  railwright.fabric.rollout_step:
    step: change
  run_once: true
