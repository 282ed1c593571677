---
# Derived from the cabling. A list of GUIDs, in quotes, would fix them instead.
opensm_root_guids: auto

# Any other key that the installed OpenSM knows. These are from NVIDIA's advice for large GPU fabrics.
opensm_options:
  use_ucast_cache: true
  scatter_ports: 8
  max_op_vls: 2  # Changing it resets every link, so that run needs -e opensm_allow_link_reset=true.
  # sm_key: "{{ vault_sm_key }}"

# The port on the compute fabric, since these hosts are on the storage fabric too.
topology_port: mlx5_0:1
# The fabric's design, which drift holds the cabling to.
topology_uplinks: 32
topology_oversubscription: "1.1:1"
