---
# Written by scripts/generate.py from plugin_utils/subjects/table.py. Change that, and run it.
- name: Read the fabric for the opensm role
  ansible.builtin.import_role:
    name: railwright.fabric.opensm
    tasks_from: survey_fabric

- name: Read the fabric for the topology role
  ansible.builtin.import_role:
    name: railwright.fabric.topology
    tasks_from: survey_fabric

- name: Read the fabric for the firmware role
  ansible.builtin.import_role:
    name: railwright.fabric.firmware
    tasks_from: survey_fabric
