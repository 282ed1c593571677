---
- name: Install the node's own check, or remove it
  railwright.fabric.node_subject:
    name: health
    settings: "{{ lookup('railwright.fabric.options', 'health') }}"
    program: "{{ lookup('railwright.fabric.options', 'node_program') }}"
    backup_id: "{{ __rollout_backup_id | default(omit) }}"
    permit: "{{ __rollout_permit | default(omit) }}"
  become: "{{ railwright_become | default(true) }}"
