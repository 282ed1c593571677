---
- name: Run the short benchmarks
  ansible.builtin.import_role:
    name: railwright.fabric.validate
    tasks_from: gate
  vars:
    __rollout_gate_hosts: >-
      {{ (lookup('railwright.fabric.run', 'wave') or ansible_play_batch)
         | reject('in', lookup('railwright.fabric.run', 'lost')) | list }}
    __rollout_gate_drained: "{{ lookup('railwright.fabric.run', 'drained') | select('in', __rollout_gate_hosts) | list }}"
    __rollout_drain_reason: "{{ lookup('railwright.fabric.run', 'drain_reason') }}"
  ignore_errors: true  # noqa: ignore-errors  The gate counts a failure as unknown.

- name: Judge the benchmarks
  railwright.fabric.rollout_step:
    step: benchmark
  run_once: true
