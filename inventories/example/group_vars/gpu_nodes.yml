---
# Sets only the PCIe bridges and bits that each node's platform needs. Start with audit, which changes nothing.
acs_policy: auto

# A rail that trains lower is a fault, even if all of a node's do.
gpudirect_rate: 400

# Laid over what is derived from each node's hardware. null removes a key.
nccl_env:
  NCCL_DEBUG: WARN
  NCCL_IB_TIMEOUT: 20
# Jobs run in enroot containers, which bring the SHARP plugin and see the node's /etc/nccl.conf only if it is mounted.
nccl_enroot_mount: true
nccl_sharp_plugin: true
