---
- name: Gate | Choose the nodes
  ansible.builtin.import_tasks: prepare.yml

# One call reserves the nodes, measures and drains them again, so that it finishes even if the controller is lost.
- name: Gate | Run a short benchmark in a maintenance reservation
  railwright.fabric.validation_step:
    step: gate
    hosts: "{{ __validate_hosts }}"
    drained: "{{ __rollout_gate_drained }}"
    drain_reason: "{{ __rollout_drain_reason }}"
  run_once: true
  delegate_to: "{{ __validate_plan.launcher_host }}"
  become: "{{ __validate_become }}"
  register: __validate_gate
