---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
argument_specs:
  main:
    short_description: Reads the whole cluster, changes nothing, and reports how it differs
      from the inventory
    description: Reads the whole cluster, changes nothing, and reports how it differs from the
      inventory.
    options:
      drift_deep:
        description: Also run the heavy in-band sweeps, such as ibdiagnet and flint on every
          switch.
        type: bool
        default: false
      drift_timeout:
        description: How long to wait for one host, after which it is unknown.
        type: str
        default: 2m
      drift_fabric_timeout:
        description: How long to wait for each fabric-wide read.
        type: str
        default: 30m
      drift_transport:
        description: 'How a host is read: C(direct) over ssh, by C(ansible)''s modules, or with
          C(auto), directly where that gives the same result. With C(direct), a host that would
          need the modules is unknown.'
        type: str
        choices:
          - auto
          - direct
          - ansible
        default: auto
      drift_output:
        description: A file on the controller to which the playbook saves the JSON report.
        type: str
      drift_foreign_nodes:
        description: 'GPU nodes on the fabric or in the scheduler that are not Railwright''s
          to check: names, ranges such as C(lab[01-04]), or patterns with C(*). Give an adapter
          without a host name by its port GUID, or by its leaf.'
        type: list
        elements: str
        default: []
      drift_fail:
        description: Whether the playbook fails when it finds drift, a fault or an unknown.
        type: bool
        default: true
