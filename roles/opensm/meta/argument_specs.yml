---
argument_specs:
  main:
    short_description: Configure OpenSM on every subnet manager, standbys first, and prove the result
    description:
      - Run it on all subnet managers in one batch. What is not declared is reported on and never changed.
    options:
      opensm_routing_algorithm:
        type: raw
        description:
          - An engine such as C(ar_updn) or C(ftree), or a list to try in order, which may end in C(no_fallback).
          - C(adaptive) or C(6) picks the adaptive engine for I(opensm_fabric_shape). C(0) is C(minhop).
      opensm_adaptive_routing:
        type: raw
        description:
          - C(true) or C(false). C(1), C(2), C(flowlet) and C(per_packet) all mean true; OpenSM has no flowlet switch.
          - By default it follows the declared engine. True with no declared engine picks an adaptive one.
      opensm_adaptive_routing_service_levels:
        type: raw
        description: The service levels, from 0 to 15, that adaptive routing is limited to.
      opensm_fabric_shape:
        type: raw
        description: C(fat_tree), the default, where C(adaptive) means C(ar_updn); or C(dragonfly_plus), for C(dfp2).
      opensm_root_guids:
        type: raw
        description:
          - The root switches. A list of GUIDs, C(auto) to derive them from the fabric, or C(unmanaged).
          - By default C(auto) when a declared engine needs roots and opensm.conf names no file of the site's own.
          - C(auto) adds GUIDs and never drops one.
      opensm_compute_guids:
        type: raw
        description: The port GUIDs of compute nodes, for C(ftree) and C(ar_ftree). Takes what I(opensm_root_guids) does.
      opensm_shield:
        type: raw
        description: Whether switches route around a failed link by themselves (SHIELD). Needs NVIDIA's OpenSM.
      opensm_congestion_control:
        type: raw
        description: Whether congestion control is on.
      opensm_congestion_control_policy:
        type: raw
        description: The text of the congestion control policy file. Needs NVIDIA's OpenSM.
      opensm_qos:
        type: raw
        description: Whether OpenSM programs service levels and arbitration. True by default if a policy is declared.
      opensm_qos_policy:
        type: raw
        description: The text of the QoS policy file.
      opensm_priority:
        type: raw
        description: This host's priority, from 0 to 15. The highest becomes master.
      opensm_master_priority:
        type: raw
        description: The priority taken on becoming master, which keeps a returning SM from taking over. NVIDIA only.
      opensm_partitions:
        type: raw
        description:
          - A list of partitions, kept in a marked block of partitions.conf beside the site's own rules.
          - Each has C(name), C(pkey) and C(members) (port GUIDs, C(ALL), C(ALL_CAS), C(ALL_SWITCHES), C(SELF)).
          - Optional are C(limited_members), C(ipoib), C(index0), C(mtu) in bytes, C(rate) (IBTA code), C(service_level).
      opensm_limit_default_partition:
        type: raw
        description: Confirms that hosts may lose full membership of the default partition. False by default.
      opensm_options:
        type: raw
        description:
          - Any other key that the installed OpenSM knows. Booleans are spelt as the key needs; null removes a key.
          - Secret keys such as C(sm_key) are kept out of all output.
      opensm_known_managers:
        type: raw
        description: Port GUIDs of subnet managers outside the inventory that are not strangers.
      opensm_allow_missing_managers:
        type: raw
        description: Restart the master although another SM host is unreachable or left out. False by default.
      opensm_config_file:
        type: raw
        description: The path of opensm.conf. By default the one that the running or installed OpenSM reads.
      opensm_service:
        type: raw
        description: OpenSM's systemd unit. By default the one that it runs in, or else C(opensmd) or C(opensm).
      opensm_timeout:
        type: raw
        description: How long OpenSM has to come back, and the fabric to have a master. C(5m) by default.
