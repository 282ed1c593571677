---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
# Every line is a comment: Railwright changes only what a site declares, and a default here would look declared.
# Copy a line to the inventory to set it. A line with no value has no fixed default.

# Also run the heavy in-band sweeps, such as ibdiagnet and flint on every switch. (bool)
# drift_deep: false

# How long to wait for one host, after which it is unknown. (str)
# drift_timeout: 2m

# How long to wait for each fabric-wide read. (str)
# drift_fabric_timeout: 30m

# How a host is read: `direct` over ssh, by `ansible`'s modules, or with `auto`, directly where that gives the same
# result. With `direct`, a host that would need the modules is unknown. (str: auto, direct, ansible)
# drift_transport: auto

# A file on the controller to which the playbook saves the JSON report. (str)
# drift_output:

# GPU nodes on the fabric or in the scheduler that are not Railwright's to check: names, ranges such as `lab[01-04]`, or
# patterns with `*`. Give an adapter without a host name by its port GUID, or by its leaf. (list[str])
# drift_foreign_nodes: []

# Whether the playbook fails when it finds drift, a fault or an unknown. (bool)
# drift_fail: true
