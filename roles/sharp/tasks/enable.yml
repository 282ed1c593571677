---
- name: Find the current master
  ansible.builtin.import_tasks: read.yml

- name: Change sharp_am
  ansible.builtin.import_tasks: change.yml

- name: Prove SHARP
  ansible.builtin.include_tasks: prove.yml
  when:
    - not ansible_check_mode and __sharp_problems | length == 0
    - >-
      __sharp_facts | selectattr('beside_master') | selectattr('needs_proof') | length > 0
      or __opensm_order.needs_proof | default(false)

- name: Undo the change, outside a rollout
  ansible.builtin.include_tasks: undo.yml
  when: __sharp_problems | length > 0 and not __sharp_in_rollout and not ansible_check_mode

- name: Fail with the reason
  ansible.builtin.fail:
    msg: "{{ __sharp_problems | join(' ') }}"
  when: __sharp_problems | length > 0
