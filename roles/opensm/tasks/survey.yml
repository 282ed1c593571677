---
- name: Read OpenSM and SHARP
  railwright.fabric.opensm_info:
    opensm: "{{ __opensm_options }}"
    secrets: "{{ __opensm_secrets.opensm }}"
    sharp: "{{ __opensm_sharp_options }}"
    sharp_secrets: "{{ __opensm_secrets.sharp }}"
    deep: "{{ drift_deep | default(false) | bool }}"
  become: "{{ railwright_become | default(true) }}"
  register: __opensm_survey
