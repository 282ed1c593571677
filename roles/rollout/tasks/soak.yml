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

- name: Drain the nodes that went wrong
  railwright.fabric.rollout_step:
    step: release
  run_once: true
  delegate_to: "{{ __rollout_scheduler_host }}"
  become: "{{ __rollout_scheduler_become }}"

- name: Stop
  ansible.builtin.include_tasks: close.yml
  when: __rollout_stopped
