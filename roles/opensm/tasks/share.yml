---
- name: Share any problem with all subnet managers
  ansible.builtin.set_fact:
    __opensm_problems: >-
      {{ __opensm_problems
         + __opensm_peers | map('extract', hostvars, '__opensm_step') | railwright.fabric.problems(__opensm_peers) }}
  vars:
    __opensm_peers: "{{ __opensm_order.hosts }}"
