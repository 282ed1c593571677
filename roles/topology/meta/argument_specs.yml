---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
argument_specs:
  main:
    short_description: Check an InfiniBand fabric's cabling, port counters and traffic balance
    description: 'Checks an InfiniBand fabric''s cabling, port counters and traffic balance
      from one host, and fails on a fault. It changes nothing. Run it on one host that has infiniband-diags:'
    options:
      topology_port:
        description: The local port for queries, as C(mlx5_0) or C(mlx5_0:1), on a host that
          is on several fabrics. By default the port that OpenSM is bound to. A port on another
          fabric is used, and is reported as C(topology.fabric).
        type: str
      topology_timeout:
        description: How long one sweep of the fabric may take.
        type: str
        default: 120s
      topology_baseline:
        description: The file on the controller that holds the accepted cabling, relative to
          the inventory's folder. It can be any complete ibnetdiscover dump. By default C(cabling-baseline.txt),
          which need not exist.
        type: str
      topology_accept:
        description: 'For C(accept_cabling): the hosts and switches whose cables it accepts,
          by name, range or GUID. By default all.'
        type: list
        elements: str
      topology_uplinks:
        description: The number of uplinks that each compute leaf should have. With it, a spine
          that every leaf has lost is found without a baseline. By default each leaf is compared
          with the others.
        type: int
      topology_oversubscription:
        description: The most that a compute leaf's hosts may send for each unit that its uplinks
          carry, as C(2) or C("2:1"). A leaf above it is a fault. By default a leaf above 1.1
          is only advice.
        type: raw
      topology_counters:
        description: Whether to read the error and congestion counters of every port. They are
          never cleared.
        type: bool
        default: true
      topology_counter_interval:
        description: The time between the two readings that show whether counters are rising.
        type: str
        default: 2s
      topology_errors_per_day:
        description: How many errors of one kind a port may count for each day since the baseline.
        type: int
        default: 10
      topology_wait_limit:
        description: The PortXmitWait ticks a second above which a port is reported as congested.
        type: int
        default: 10000000
      topology_balance:
        description: Whether to sample the traffic on the uplinks. With C(true), every run samples
          it, and an idle fabric is reported as unknown. By default only deep runs sample it,
          and an idle fabric is listed as not checked.
        type: bool
      topology_balance_interval:
        description: How long traffic is sampled.
        type: str
        default: 10s
      topology_balance_minimum:
        description: The lowest Jain's index that a leaf's uplinks may have under load.
        type: float
        default: 0.85
      topology_balance_load:
        description: The mean share of their rate that a leaf's uplinks must carry to count
          as under load.
        type: float
        default: 0.05
      topology_nvlink_domain:
        description: The GPUs in one NVLink domain, such as C(72), for advice. By default NVL72
          racks are inferred from the cabling.
        type: int
