---
- name: Survey_fabric | Discover and judge the fabric
  railwright.fabric.topology_info:
    port: "{{ __topology_options.port }}"
    timeout: "{{ __topology_options.timeout }}"
    baseline: "{{ __topology_options.baseline }}"
    uplinks: "{{ __topology_options.uplinks }}"
    oversubscription: "{{ __topology_options.oversubscription }}"
    counters: "{{ __topology_options.counters }}"
    counter_interval: "{{ __topology_options.counter_interval }}"
    errors_per_day: "{{ __topology_options.errors_per_day }}"
    wait_limit: "{{ __topology_options.wait_limit }}"
    balance: "{{ __topology_options.balance }}"
    balance_interval: "{{ __topology_options.balance_interval }}"
    balance_minimum: "{{ __topology_options.balance_minimum }}"
    balance_load: "{{ __topology_options.balance_load }}"
    nvlink_domain: "{{ __topology_options.nvlink_domain }}"
    baseline_text: "{{ __topology_options.baseline_text }}"
    hosts: "{{ __topology_options.hosts }}"
    deep: "{{ drift_deep | default(false) }}"
    dump: "{{ __topology_dump | default(false) }}"
    with_nodes: "{{ __topology_with_nodes | default(true) }}"
  become: "{{ railwright_become | default(true) }}"
  register: __topology_fabric_survey
