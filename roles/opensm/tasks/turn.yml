---
- name: Back up, write and load on {{ __opensm_turn.hosts | join(', ') }}
  railwright.fabric.opensm:
    settings: "{{ __opensm_options }}"
    secrets: "{{ __opensm_secrets.opensm }}"
    guids_elsewhere: "{{ __opensm_order.guids }}"
    only_shared_secrets: "{{ __opensm_turn.shared_secrets }}"
    backup_id: "{{ __opensm_backup_id }}"
    permit: "{{ __rollout_permit | default(omit) }}"
  become: "{{ railwright_become | default(true) }}"
  register: __opensm_step
  ignore_errors: true
  ignore_unreachable: true
  when: inventory_hostname in __opensm_turn.hosts and __opensm_problems | length == 0

- name: Share the result of the change
  ansible.builtin.import_tasks: share.yml
