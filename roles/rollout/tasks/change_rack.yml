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

- name: Write the NCCL settings that may differ between racks
  ansible.builtin.import_role:
    name: railwright.fabric.nccl
    rolespec_validate: false
  vars:
    __rollout_hold_fleet_wide: true
  when: "'nccl' in __rollout_roles"

- name: Reboot, where that is needed and allowed
  ansible.builtin.reboot:
    reboot_timeout: "{{ __rollout_options.reboot_timeout }}"
  become: "{{ railwright_become | default(true) }}"
  when: inventory_hostname in lookup('railwright.fabric.run', 'reboot')
