---
- name: Read the subnet manager  # noqa: ignore-errors  The report counts a failure as unknown.
  ansible.builtin.import_role:
    name: railwright.fabric.opensm
    tasks_from: survey
  timeout: "{{ __drift_options.timeout }}"
  ignore_errors: true

- name: Read the fabric, once  # noqa: ignore-errors
  ansible.builtin.import_tasks: read_fabric.yml
  when: __drift_read_fabric | default(true) and inventory_hostname == __drift_fabric_reader
  timeout: "{{ __drift_options.fabric_timeout }}"
  ignore_errors: true
