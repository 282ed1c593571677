---
- name: Read the adapters' firmware
  railwright.fabric.hca_firmware_info:
    settings: "{{ __firmware_options }}"
  register: __firmware_adapter_survey
  when: __firmware_options.has_adapters

- name: Read the fabric's switches
  ansible.builtin.import_tasks: survey_fabric.yml
  when: inventory_hostname == __firmware_reader
  vars:
    __firmware_deep: true

- name: Read a managed switch
  ansible.builtin.import_tasks: survey_switch.yml
  when: __firmware_options.is_switch

- name: Fail on firmware that is too old, or could not be read
  ansible.builtin.fail:
    msg: |-
      {% for finding in __firmware_failures %}
      {{ finding.host | default(inventory_hostname) }} {{ finding.subject | default(finding.check) }}: {{ finding.message }}
      {% endfor %}
      {{ __firmware_failures | map(attribute='fix') | unique | join(' ') }}
  when: __firmware_failures | length > 0

- name: Show the firmware problems that do not fail the role
  ansible.builtin.debug:
    msg: "{{ __firmware_problems }}"
  when: __firmware_problems | length > 0
