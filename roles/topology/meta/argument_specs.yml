---
argument_specs:
  main:
    short_description: Check a fabric's cabling, port counters and traffic balance
    description:
      - Discovers the fabric from the host that it runs on, and fails on a fault or when something is unknown.
      - It changes nothing on the host, and clears no counter.
    options:
      topology_port:
        description: >-
          The local port to ask through, as C(mlx5_0) or C(mlx5_0:1), on a host that is on several fabrics. Default
          is the first active port.
        type: raw
      topology_timeout:
        description: >-
          How long one sweep of the fabric may take. Default C(120s).
        type: raw
      topology_baseline:
        description: >-
          The file on the controller that holds the accepted cabling, relative to the inventory's folder. Any whole
          ibnetdiscover dump will do. Default C(cabling-baseline.txt), which need not exist.
        type: raw
      topology_uplinks:
        description: >-
          The uplinks of a leaf, by design. With it, a spine that every leaf has lost is found without a baseline.
          Default is what the other leaves have.
        type: raw
      topology_oversubscription:
        description: >-
          The most that a leaf's hosts may send for each unit that its uplinks carry, as C(2) or C("2:1"). A leaf
          above it is a fault. By default a leaf above 1.1 is only advice.
        type: raw
      topology_counters:
        description: >-
          Whether to read the error and congestion counters of every port. They are never cleared. Default C(true).
        type: raw
      topology_counter_interval:
        description: >-
          The time between the two readings that show whether counters are rising. Default C(2s).
        type: raw
      topology_errors_per_day:
        description: >-
          How many errors of one kind a port may count for each day since the baseline. Default C(10).
        type: raw
      topology_wait_limit:
        description: >-
          The PortXmitWait ticks a second above which a port is reported as congested. Default C(10000000).
        type: raw
      topology_balance:
        description: >-
          With C(true), every run samples the traffic on the uplinks, and an idle fabric is unknown. With C(false),
          none does. By default deep runs do, and an idle fabric is only advice.
        type: raw
      topology_balance_interval:
        description: >-
          How long traffic is sampled. Default C(10s).
        type: raw
      topology_balance_minimum:
        description: >-
          The lowest Jain's index that a leaf's uplinks may have under load. Default C(0.85).
        type: raw
      topology_balance_load:
        description: >-
          The mean share of their rate that a leaf's uplinks must carry to count as under load. Default C(0.05).
        type: raw
      topology_nvlink_domain:
        description: >-
          The GPUs in one NVLink domain, such as C(72), for advice. By default NVL72 racks are inferred from the
          cabling.
        type: raw
