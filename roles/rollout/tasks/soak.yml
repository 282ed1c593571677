---
- name: Let the nodes run jobs for a while
  railwright.fabric.rollout_step:
    step: wait
  run_once: true

- name: Read the hosts after the soak
  ansible.builtin.import_tasks: read.yml

- name: Run the site's own checks again
  ansible.builtin.import_tasks: site_checks.yml

- name: Judge the stage after the soak
  railwright.fabric.rollout_step:
    step: soak
  run_once: true
