---
- name: Read the subnet manager  # noqa: ignore-errors  The report counts a failure as unknown.
  ansible.builtin.import_role:
    name: railwright.fabric.opensm
    tasks_from: survey
  timeout: "{{ __drift_options.timeout }}"
  ignore_errors: true

- name: Read the fabric, once  # noqa: ignore-errors
  when: __drift_read_fabric | default(true) and inventory_hostname == __drift_fabric_reader
  timeout: "{{ __drift_options.fabric_timeout }}"
  ignore_errors: true
  block:
    - name: Read the routing and the managers on the fabric
      ansible.builtin.import_role:
        name: railwright.fabric.opensm
        tasks_from: survey_fabric

    - name: Read the cabling
      ansible.builtin.import_role:
        name: railwright.fabric.topology
        tasks_from: survey_fabric

    - name: Read the switches' firmware in-band
      ansible.builtin.import_role:
        name: railwright.fabric.firmware
        tasks_from: survey_fabric
