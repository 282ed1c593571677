---
- name: Read the GPU node  # noqa: ignore-errors  The report counts a failure as unknown.
  railwright.fabric.node_info:
    settings: "{{ lookup('railwright.fabric.options', 'gpu_node') }}"
    deep: "{{ __drift_options.deep }}"
  become: "{{ railwright_become | default(true) }}"
  timeout: "{{ __drift_options.timeout }}"
  ignore_errors: true
  register: __drift_node_survey
