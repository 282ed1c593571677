---
- name: Begin the run, under the lock
  ansible.builtin.import_tasks: begin.yml
  vars:
    __rollout_mode: admit

- name: Refuse nodes that may run jobs, and take over the others' drains
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: admission.take_nodes
