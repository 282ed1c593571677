---
- name: Open the run
  ansible.builtin.import_tasks: open.yml

- name: Find the master among the subnet managers outside --limit
  ansible.builtin.import_tasks: on_managers.yml
  vars:
    __rollout_step: find_master
    __rollout_hosts: watched_managers

- name: Make the plan, and refuse what may not be done
  railwright.fabric.rollout_step:
    step: plan
  run_once: true

- name: Reserve nodes for the coming windows
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: reserve
  when: lookup('railwright.fabric.run', 'reserves')
