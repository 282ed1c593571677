---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
# Every line is a comment: Railwright changes only what a site declares, and a default here would look declared.
# Copy a line to the inventory to set it. A line with no value has no fixed default.

# The local port for queries, as `mlx5_0` or `mlx5_0:1`, on a host that is on several fabrics. By default the port that
# OpenSM is bound to. A port on another fabric is used, and is reported as `topology.fabric`. (str)
# topology_port:

# How long one sweep of the fabric may take. (str)
# topology_timeout: 120s

# The file on the controller that holds the accepted cabling, relative to the inventory's folder. It can be any complete
# ibnetdiscover dump. By default `cabling-baseline.txt`, which need not exist. (str)
# topology_baseline:

# For `accept_cabling`: the hosts and switches whose cables it accepts, by name, range or GUID. By default all.
# (list[str])
# topology_accept:

# The number of uplinks that each compute leaf should have. With it, a spine that every leaf has lost is found without a
# baseline. By default each leaf is compared with the others. (int)
# topology_uplinks:

# The most that a compute leaf's hosts may send for each unit that its uplinks carry, as `2` or `"2:1"`. A leaf above it
# is a fault. By default a leaf above 1.1 is only advice.
# topology_oversubscription:

# Whether to read the error and congestion counters of every port. They are never cleared. (bool)
# topology_counters: true

# The time between the two readings that show whether counters are rising. (str)
# topology_counter_interval: 2s

# How many errors of one kind a port may count for each day since the baseline. (int)
# topology_errors_per_day: 10

# The PortXmitWait ticks a second above which a port is reported as congested. (int)
# topology_wait_limit: 10000000

# Whether to sample the traffic on the uplinks. With `true`, every run samples it, and an idle fabric is reported as
# unknown. By default only deep runs sample it, and an idle fabric is listed as not checked. (bool)
# topology_balance:

# How long traffic is sampled. (str)
# topology_balance_interval: 10s

# The lowest Jain's index that a leaf's uplinks may have under load. (float)
# topology_balance_minimum: 0.85

# The mean share of their rate that a leaf's uplinks must carry to count as under load. (float)
# topology_balance_load: 0.05

# The GPUs in one NVLink domain, such as `72`, for advice. By default NVL72 racks are inferred from the cabling. (int)
# topology_nvlink_domain:
