---
- name: Survey_switch | Read the switch's firmware over SSH
  railwright.fabric.managed_switch_info:
  register: __firmware_switch_survey
