---
- name: Set ACS
  ansible.builtin.import_role:
    name: railwright.fabric.acs
    rolespec_validate: false
  when: "'acs' in __rollout_roles"

- name: Set up GPUDirect
  ansible.builtin.import_role:
    name: railwright.fabric.gpudirect
    rolespec_validate: false
  when: "'gpudirect' in __rollout_roles"

- name: Write the NCCL settings, in a rack's stage only those that may differ between racks
  ansible.builtin.import_role:
    name: railwright.fabric.nccl
    rolespec_validate: false
  vars:
    __rollout_hold_fleet_wide: "{{ __rollout_scope == 'rack' }}"
  when: "'nccl' in __rollout_roles"

- name: Reboot, where that is needed and allowed
  ansible.builtin.reboot:
    reboot_timeout: "{{ __rollout_options.reboot_timeout }}"
  become: "{{ railwright_become | default(true) }}"
  timeout: "{{ __rollout_order.timeout + 2 * __rollout_options.reboot_timeout }}"
  when: __rollout_order.reboots and __rollout_order.is_window_open
