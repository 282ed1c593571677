---
- name: Ask the fabric about its subnet managers and adaptive routing
  railwright.fabric.opensm_fabric_info:
    opensm: "{{ __opensm_options }}"
    secrets: "{{ __opensm_secrets.opensm }}"
    sharp: "{{ __opensm_sharp_options }}"
    deep: "{{ drift_deep | default(false) | bool }}"
  become: "{{ railwright_become | default(true) }}"
  register: __opensm_fabric_survey
