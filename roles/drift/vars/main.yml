---
__drift_options: "{{ lookup('railwright.fabric.options', 'drift') }}"

# The fabric is read once, from the first subnet manager that has answered.
__drift_fabric_reader: >-
  {{ ansible_play_batch | map('extract', hostvars) | selectattr('__opensm_survey.facts', 'defined')
     | map(attribute='inventory_hostname') | first | default('') }}
