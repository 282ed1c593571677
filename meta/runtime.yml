---
requires_ansible: ">=2.19.0"
plugin_routing:
  # The action judge prints their results in brief at -v.
  modules:
    acs: {action_plugin: railwright.fabric.judge}
    gpudirect: {action_plugin: railwright.fabric.judge}
    hca_firmware_info: {action_plugin: railwright.fabric.judge}
    nccl: {action_plugin: railwright.fabric.judge}
    node_info: {action_plugin: railwright.fabric.judge}
    node_subject: {action_plugin: railwright.fabric.judge}
    opensm: {action_plugin: railwright.fabric.judge}
    opensm_fabric_info: {action_plugin: railwright.fabric.judge}
    opensm_info: {action_plugin: railwright.fabric.judge}
    opensm_proof: {action_plugin: railwright.fabric.judge}
    opensm_restore: {action_plugin: railwright.fabric.judge}
    sharp: {action_plugin: railwright.fabric.judge}
    sharp_hello: {action_plugin: railwright.fabric.judge}
    sharp_restore: {action_plugin: railwright.fabric.judge}
    site_checks_info: {action_plugin: railwright.fabric.judge}
    switch_firmware_info: {action_plugin: railwright.fabric.judge}
    topology_info: {action_plugin: railwright.fabric.judge}
