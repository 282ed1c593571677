---
- name: Survey_fabric | Read the switches' firmware, in-band or from UFM
  railwright.fabric.fabric_firmware_info:
    deep: "{{ __firmware_deep | default(drift_deep | default(false)) }}"
  become: "{{ railwright_become | default(true) }}"
  register: __firmware_fabric_survey
