---
- name: Stop a sharp_am that the change touched
  railwright.fabric.sharp_restore:
    backup_id: "{{ __rollout_backup_id | default(__sharp_backup_id) }}"
    later_backup_ids: "{{ __rollout_later_backup_ids | default([]) }}"
    only_stop: true
    permit: "{{ __rollout_permit | default(omit) }}"
  become: "{{ railwright_become | default(true) }}"
  register: __sharp_stopped
