---
# A rollout takes these two steps itself, so that SHARP and a new engine cost one restart together.
- name: Check SHARP's prerequisites, outside a rollout
  ansible.builtin.include_tasks: before_opensm.yml
  when: not __sharp_in_rollout

- name: Turn SHARP on or off in OpenSM, outside a rollout
  ansible.builtin.include_role:
    name: railwright.fabric.opensm
  vars:
    __opensm_given_backup_id: "{{ __sharp_backup_id }}"
  when:
    - not __sharp_in_rollout and __sharp_options.enabled is not none
    - __sharp_facts | selectattr('needs_opensm') | length > 0

- name: Run sharp_am on the master
  ansible.builtin.include_tasks: enable.yml
  when: __sharp_options.enabled is true
