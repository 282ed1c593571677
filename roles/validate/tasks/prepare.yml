---
- name: Prepare | Check the variables
  railwright.fabric.validation_step:
    step: check
  run_once: true
  register: __validate_checked

- name: Prepare | Read each node  # noqa: ignore-errors  A node that cannot be read is reported as unknown.
  railwright.fabric.benchmark_node_info:
    ask_gpus: "{{ not __validate_checked.slurm }}"
    pairs: "{{ lookup('railwright.fabric.options', 'gpudirect').pairs }}"
  become: "{{ __validate_become }}"
  timeout: 120
  ignore_errors: true
  ignore_unreachable: true
  register: __validate_node

- name: Prepare | Choose the nodes, and the host that starts their jobs
  railwright.fabric.validation_step:
    step: prepare
    hosts: "{{ __validate_hosts }}"
  run_once: true
  register: __validate_plan
