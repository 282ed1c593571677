---
__sharp_options: "{{ lookup('railwright.fabric.options', 'sharp') }}"
__sharp_opensm_options: "{{ lookup('railwright.fabric.options', 'opensm') }}"
__sharp_secrets: "{{ lookup('railwright.fabric.options', 'secrets') }}"
__sharp_in_rollout: "{{ __rollout_backup_id is defined }}"
# Of the latest reading, from every host that answered.
__sharp_facts: >-
  {{ ansible_play_batch | map('extract', hostvars, '__sharp_reading') | selectattr('facts', 'defined')
     | map(attribute='facts') | selectattr('sharp', 'defined') | map(attribute='sharp') }}
__sharp_answered: >-
  {{ ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, '__sharp_reading'))
     | rejectattr('1', 'unreachable') | map('first') }}
