---
- name: Restore sharp_am, and run it on the master if it ran before
  railwright.fabric.sharp_restore:
    backup_id: "{{ __rollout_backup_id | default(__sharp_backup_id) }}"
    later_backup_ids: "{{ __rollout_later_backup_ids | default([]) }}"
    opensm: "{{ __sharp_opensm_options }}"
    sharp: "{{ __sharp_options }}"
    resume: "{{ __sharp_before | selectattr('was_in_use') | length > 0 }}"
    permit: "{{ __rollout_permit | default(omit) }}"
  become: "{{ railwright_become | default(true) }}"
  vars:
    __sharp_before: >-
      {{ ansible_play_batch | map('extract', hostvars, '__sharp_stopped') | selectattr('facts', 'defined')
         | map(attribute='facts.sharp') }}
  when: __sharp_before | selectattr('touched') | length > 0
