---
- name: Run the node's roles, in a rack's stage only for the settings that may differ between racks
  ansible.builtin.import_tasks: node_roles.yml
  vars:
    __rollout_hold_fleet_wide: "{{ __rollout_scope == 'rack' }}"

- name: Reboot, where that is needed and allowed
  ansible.builtin.reboot:
    reboot_timeout: "{{ __rollout_options.reboot_timeout }}"
  become: "{{ railwright_become | default(true) }}"
  timeout: "{{ __rollout_order.timeout + 2 * __rollout_options.reboot_timeout }}"
  when: __rollout_order.reboots and __rollout_order.is_window_open
