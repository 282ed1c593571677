---
- name: Read the GPU node  # noqa: ignore-errors  The report counts a failure as unknown.
  railwright.fabric.node_info:
    acs: "{{ lookup('railwright.fabric.options', 'acs') }}"
    gpudirect: "{{ lookup('railwright.fabric.options', 'gpudirect') }}"
    nccl: "{{ lookup('railwright.fabric.options', 'nccl') }}"
    firmware: "{{ lookup('railwright.fabric.options', 'firmware') }}"
    deep: "{{ __drift_options.deep }}"
  become: "{{ railwright_become | default(true) }}"
  timeout: "{{ __drift_options.timeout }}"
  ignore_errors: true
  register: __drift_node_survey
