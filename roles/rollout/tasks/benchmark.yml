---
- name: Run the short benchmarks
  ansible.builtin.import_role:
    name: railwright.fabric.validate
    tasks_from: gate
  vars:
    __rollout_gate_hosts: "{{ ansible_play_batch }}"
    __rollout_gate_drained: "{{ lookup('railwright.fabric.run', 'drained') }}"
    __rollout_drain_reason: "{{ lookup('railwright.fabric.run', 'drain_reason') }}"
  ignore_errors: true  # noqa: ignore-errors  The gate counts a failure as unknown.

- name: Judge the benchmarks
  railwright.fabric.rollout_step:
    step: gate
  run_once: true
