---
- name: Check every host's variables
  railwright.fabric.check_inventory:
  run_once: true
