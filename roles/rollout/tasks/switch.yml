---
- name: Put each node's new files in place, and read them back
  ansible.builtin.import_tasks: switch_over.yml
  vars:
    __rollout_switch_over: switch

- name: Run the site's own checks
  ansible.builtin.import_tasks: site_checks.yml

- name: Judge the stage
  railwright.fabric.rollout_step:
    step: switch
  run_once: true
