---
- name: Change the hosts
  vars:
    __rollout_backup_id: "{{ __rollout_backup_ids | first }}"
  block:
    - name: Run the stage's roles
      ansible.builtin.include_tasks: "change_{{ __rollout_scope }}.yml"
  rescue:
    - name: Leave the failure to the gate
      ansible.builtin.set_fact:
        __rollout_change_error: "{{ __rollout_failure }}"

- name: Read the hosts after the change
  ansible.builtin.import_tasks: read.yml
  when: not ansible_check_mode

- name: Run the site's own checks
  ansible.builtin.import_tasks: site_checks.yml

- name: Judge the stage
  railwright.fabric.rollout_step:
    step: gate
  run_once: true

- name: Judge the stage by its benchmarks
  ansible.builtin.include_tasks: benchmark.yml
  when: __rollout_next == 'benchmark'
