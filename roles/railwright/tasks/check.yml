---
- name: Check every host's variables
  railwright.fabric.check_inventory:
    needs: "{{ __railwright_needs | default(omit) }}"
  run_once: true
