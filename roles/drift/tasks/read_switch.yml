---
- name: Read the managed switch  # noqa: ignore-errors  The report counts a failure as unknown.
  ansible.builtin.import_role:
    name: railwright.fabric.firmware
    tasks_from: survey_switch
  timeout: "{{ __drift_options.timeout }}"
  ignore_errors: true
