---
- name: Let NICs reach GPU memory, and check the path between them
  railwright.fabric.gpudirect:
    settings: "{{ __gpudirect_options }}"
    backup_id: "{{ __rollout_backup_id | default(omit) }}"
    permit: "{{ __rollout_permit | default(omit) }}"
  become: "{{ railwright_become | default(true) }}"
  register: __gpudirect_result

- name: Show the findings that need manual action
  ansible.builtin.debug:
    msg: "{{ __gpudirect_left }}"
  when:
    - __rollout_backup_id is undefined
    - not ansible_check_mode
    - __gpudirect_left | length > 0
  vars:
    __gpudirect_left: "{{ __gpudirect_result.findings | default([]) | rejectattr('status', 'eq', 'ok') }}"
