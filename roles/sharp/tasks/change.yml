---
- name: Start with no problems
  ansible.builtin.set_fact:
    __sharp_problems: []

# A fabric must never have two aggregation managers, so the master's host goes last.
- name: Change the standbys, then the master
  ansible.builtin.include_tasks: turn.yml
  loop: [false, true]
  loop_control:
    loop_var: __sharp_on_master
  when: __sharp_facts | selectattr('pending') | length > 0
