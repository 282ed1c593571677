---
# A production site of 512 GPUs, to read and copy from. Names under .invalid never resolve, so it reaches no host.
# docs/variables.md describes every variable.

subnet_managers:
  hosts:
    # The highest priority is the master. A rollout changes the standby first.
    sm01.cluster.invalid: {opensm_priority: 14}
    sm02.cluster.invalid: {opensm_priority: 10}

gpu_nodes:
  children:
    training:
      hosts:
        # A rollout takes one rack at a time. Keep rack names in quotes: YAML reads 01 as 1.
        r01n[01:16].cluster.invalid: {rack: "r01"}
        r02n[01:16].cluster.invalid: {rack: "r02"}
        r03n[01:16].cluster.invalid: {rack: "r03"}
    research:
      hosts:
        r04n[01:16].cluster.invalid: {rack: "r04"}

# Managed switches only. The others are read in-band from a subnet manager's host.
ib_switches:
  hosts:
    spine[01:08].cluster.invalid:

# Railwright changes nothing here. It only runs Slurm's commands.
slurm_controllers:
  hosts:
    head01.cluster.invalid:
