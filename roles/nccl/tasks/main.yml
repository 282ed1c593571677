---
- name: Write NCCL's environment files from a node's own hardware
  railwright.fabric.nccl:
    settings: "{{ __nccl_options | combine({'hold_fleet_wide': __rollout_hold_fleet_wide | default(false)}) }}"
    backup_id: "{{ __rollout_backup_id | default(omit) }}"
    permit: "{{ __rollout_permit | default(omit) }}"
    switch_over: "{{ __rollout_switch_over | default(omit) }}"
  become: "{{ railwright_become | default(true) }}"
  register: __nccl_result

- name: Show the findings that need manual action
  ansible.builtin.debug:
    msg: "{{ __nccl_left }}"
  when:
    - __rollout_backup_id is undefined
    - not ansible_check_mode
    - __nccl_left | length > 0
  vars:
    __nccl_left: "{{ __nccl_result.findings | default([]) | rejectattr('status', 'eq', 'ok') }}"
