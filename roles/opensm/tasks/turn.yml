---
- name: Back up, write and load on {{ __opensm_turn.hosts | join(', ') }}
  railwright.fabric.opensm:
    routing_algorithm: "{{ __opensm_options.routing_algorithm }}"
    adaptive_routing: "{{ __opensm_options.adaptive_routing }}"
    adaptive_routing_service_levels: "{{ __opensm_options.adaptive_routing_service_levels }}"
    fabric_shape: "{{ __opensm_options.fabric_shape }}"
    root_guids: "{{ __opensm_options.root_guids }}"
    compute_guids: "{{ __opensm_options.compute_guids }}"
    shield: "{{ __opensm_options.shield }}"
    congestion_control: "{{ __opensm_options.congestion_control }}"
    congestion_control_policy: "{{ __opensm_options.congestion_control_policy }}"
    qos: "{{ __opensm_options.qos }}"
    qos_policy: "{{ __opensm_options.qos_policy }}"
    priority: "{{ __opensm_options.priority }}"
    master_priority: "{{ __opensm_options.master_priority }}"
    partitions: "{{ __opensm_options.partitions }}"
    limit_default_partition: "{{ __opensm_options.limit_default_partition }}"
    options: "{{ __opensm_options.options }}"
    config_file: "{{ __opensm_options.config_file }}"
    service: "{{ __opensm_options.service }}"
    timeout: "{{ __opensm_options.timeout }}"
    sharp_state: "{{ __opensm_options.sharp_state }}"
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

- name: Tell the others how it went
  ansible.builtin.import_tasks: share.yml
