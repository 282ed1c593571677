---
- name: Set PCIe ACS for GPUDirect RDMA, now and at every boot
  railwright.fabric.acs:
    settings: "{{ __acs_options }}"
    backup_id: "{{ __rollout_backup_id | default(omit) }}"
    permit: "{{ __rollout_permit | default(omit) }}"
  become: "{{ railwright_become | default(true) }}"
  register: __acs_result

- name: Show the findings that need manual action
  ansible.builtin.debug:
    msg: "{{ __acs_left }}"
  when:
    - __rollout_backup_id is undefined
    - not ansible_check_mode
    - __acs_left | length > 0
  vars:
    __acs_left: "{{ __acs_result.findings | default([]) | rejectattr('status', 'eq', 'ok') }}"
