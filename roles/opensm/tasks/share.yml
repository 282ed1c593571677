---
- name: Share any problem with all subnet managers
  ansible.builtin.set_fact:
    __opensm_problems: >-
      {{ __opensm_problems
         + ansible_play_batch | map('extract', hostvars, '__opensm_step') | railwright.fabric.problems(ansible_play_batch) }}
