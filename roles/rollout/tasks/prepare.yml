---
- name: Write each node's new files beside its old ones
  ansible.builtin.import_tasks: switch_over.yml
  vars:
    __rollout_switch_over: prepare

- name: Go on only if every node is ready
  railwright.fabric.rollout_step:
    step: prepare
  run_once: true
