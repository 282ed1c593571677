---
- name: Let the nodes run jobs for a while
  railwright.fabric.rollout_step:
    step: soak
  run_once: true

- name: Read the hosts after the soak
  ansible.builtin.import_tasks: read.yml

- name: Run the site's own checks again
  ansible.builtin.import_tasks: site_checks.yml

- name: Judge the stage after the soak
  railwright.fabric.rollout_step:
    step: gate_after_soak
  run_once: true

- name: Stop
  ansible.builtin.include_tasks: close.yml
  when: __rollout_stopped
