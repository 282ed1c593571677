---
argument_specs:
  main:
    short_description: Report how the cluster differs from the inventory
    options:
      drift_deep:
        description: Also run the heavy in-band sweeps, such as ibdiagnet and flint on every switch. Default false.
        type: raw
      drift_timeout:
        description: How long to wait for one host, after which it is unknown. Default 2m.
        type: raw
      drift_fabric_timeout:
        description: How long to wait for each fabric-wide read. Default 30m.
        type: raw
      drift_output:
        description: A file on the controller to which the playbook saves the JSON report. Default none.
        type: raw
      drift_fail:
        description: Whether the playbook fails when it finds drift, a fault or an unknown. Default true.
        type: raw
