---
- name: Configure sharp_am on {{ 'the master' if __sharp_on_master else 'the standbys' }}
  railwright.fabric.sharp:
    settings: "{{ __sharp_options }}"
    sharp_secrets: "{{ __sharp_secrets.sharp }}"
    opensm: "{{ __sharp_opensm_options }}"
    backup_id: "{{ __sharp_backup_id }}"
    permit: "{{ __rollout_permit | default(omit) }}"
  become: "{{ railwright_become | default(true) }}"
  register: __sharp_step
  ignore_errors: true
  ignore_unreachable: true
  when:
    - __sharp_problems | length == 0
    - __sharp_reading.facts.sharp.pending and __sharp_reading.facts.sharp.beside_master == __sharp_on_master

- name: Share any problem with all subnet managers
  ansible.builtin.set_fact:
    __sharp_problems: >-
      {{ __sharp_problems
         + ansible_play_batch | map('extract', hostvars, '__sharp_step') | railwright.fabric.problems(ansible_play_batch) }}
