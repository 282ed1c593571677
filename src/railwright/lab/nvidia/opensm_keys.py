"""How the keys of NVIDIA's OpenSM 5.x differ from upstream's.

NVIDIA publishes no table of defaults. The values here are plausible ones, with SHARP and congestion control left alone.
"""

_ADDED = """
activity_report_subjects=none adaptive_timeout_sl_mask=0xffff additional_gi_supporting_devices=(null)
additional_mepi_force_devices=(null) adv_routing_engine=auto aguid_default_hop_limit=1 aguid_inout_notice=FALSE
allow_sm_port_reset=FALSE allowed_sm_guids=(null) ar_mode=3 ar_sl_mask=0xFFFF ar_transport_mask=0x000A
ar_tree_asymmetric_flow=2 auto_join_hca_wo_topo=TRUE cache_ar_group_id=TRUE calculate_missing_routes=TRUE
cc_key_enable=0 cc_key_lease_period=60 cc_key_protect_bit=1 client_rereg_mode=2
congestion_control_policy_file=(null) consolidate_ipv4_mask=0xFFFFFFFF default_mcg_mtu=0 default_mcg_rate=0
device_configuration_file=(null) dfp_down_up_turns_mode=2 dfp_find_roots_color_algorithm=FALSE
dfp_max_cas_on_spine=2 disable_default_gi_support=FALSE dor_hyper_cube_mode=FALSE drop_subscr_on_report_fail=TRUE
dump_ar=FALSE enable_ar_by_device_cap=TRUE enable_crashd=TRUE enable_inc_mc_routing=TRUE
enable_performance_logging=TRUE enable_queries_during_routing=TRUE enable_sm_port_failover=FALSE
enable_subnet_lst=FALSE enable_virt_rec_ext=TRUE enable_vl_packing=TRUE enhanced_qos_policy_file=(null)
enhanced_qos_vport0_unlimit_default_rl=TRUE fast_recovery_conf_file=/etc/opensm/fast_recovery.conf
fast_recovery_enabled=0 find_roots_color_algorithm=TRUE force_heavy_sweep_window=-1 force_link_speed_ext2=7
ftree_ca_order_dump_file=opensm-ftree-ca-order get_mft_tables=TRUE gmp_threads=0 gmp_traps_threads_num=1
hbf_hash_fields=0x0000000040F00C0F hbf_hash_type=0 hbf_seed=0xFFFFFFFF hbf_seed_type=0 hbf_sl_mask=0xFFFF
hbf_weights=auto held_back_sw_file=(null) hm_ca_flapping_action=report hm_ca_illegal_action=report
hm_ca_manual_action=ignore hm_ca_noisy_action=report hm_ca_reboot_action=report hm_ca_seterr_action=ignore
hm_ca_unresponsive_action=report hm_num_flapping_sweeps=5 hm_num_flapping_sweeps_window=30 hm_num_illegal=1
hm_num_no_resp_sweeps=5 hm_num_no_resp_sweeps_window=7 hm_num_reboots=10 hm_num_set_err_sweeps=5
hm_num_set_err_sweeps_window=7 hm_num_traps=60 hm_num_traps_period_secs=90 hm_ports_health_policy_file=(null)
hm_reboots_period_secs=900 hm_sw_flapping_action=report hm_sw_illegal_action=report hm_sw_manual_action=no_discover
hm_sw_noisy_action=report hm_sw_reboot_action=report hm_sw_seterr_action=ignore hm_sw_unresponsive_action=report
hm_unhealthy_ports_checks=TRUE improved_lmc_path_distribution=TRUE key_mgr_seed=0x0000000000000000 lids_per_rtr=0
load_inform_info_from_sadb=TRUE m_key_per_port=FALSE master_sm_lid=0 master_sm_priority=0 max_alt_dr_path_retries=0
max_cas_on_spine=2 max_msg_fifo_len=200000 max_neighbor_mtu=0 max_op_vls_ca=0 max_op_vls_rtr=0 max_op_vls_sw=0
max_rate_enum=63 max_sa_reports_on_wire=256 max_sa_reports_queued=512 max_seq_redisc=4 max_threads_per_core=0
max_topologies_per_sw=4 max_wire_smps_per_device=2 mc_primary_root_guid=0x0000000000000000 mc_roots_file=(null)
mc_secondary_root_guid=0x0000000000000000 mepi_cache_enabled=TRUE mepi_enabled_speeds=1 mlnx_congestion_control=0
mlnx_enhanced_link_enable=TRUE multicast_optimization=FALSE n2n_key_enable=0 n2n_key_lease_period=60
n2n_key_protect_bit=1 n2n_max_outstanding_mads=500 offsweep_balancing_enabled=FALSE offsweep_balancing_window=180
osm_perflog_dump_limit=20 osm_stats_dump_limit=20 osm_stats_dump_per_sm_port=TRUE osm_stats_interval=60
override_create_mcg_sl=0xff pfrn_mask_clear_timeout=180 pfrn_mask_force_clear_timeout=720 pfrn_sl=4
pgrp_policy_file=(null) plugin_name=(null) port_ame_bit_change_action=physical
port_ext_speed2_change_action=no_reset port_ext_speed_change_action=no_reset port_mepi_speed_change_action=no_reset
port_mtu_change_action=logical port_speed_change_action=no_reset port_vl_change_action=logical
ppcc_algo_dir=/etc/opensm/ppcc_algo_dir pqft_structure=(null) rch_policy_file=(null) reports=1
rereg_on_guid_migr=FALSE router_policy_enabled=FALSE router_policy_file=(null) routing_flags=0x0
routing_threads_num=0 rtr_aguid_enable=0 rtr_pr_flow_label=0 rtr_pr_mtu=255 rtr_pr_rate=255 rtr_pr_sl=0
rtr_pr_tclass=0 rtr_selection_algo_parameters=sgid,dgid rtr_selection_function=crc32
rtr_selection_seed=0x0000000000000000 sa_check_sgid_spoofing=TRUE sa_db_dump_file=(null)
sa_enhanced_trust_model=FALSE sa_etm_allow_guidinfo_rec_by_vf=TRUE sa_etm_allow_untrusted_guidinfo_rec=TRUE
sa_etm_allow_untrusted_proxy_requests=TRUE sa_etm_max_num_event_subs=0 sa_etm_max_num_mcgs=0 sa_etm_max_num_srvcs=0
sa_pr_full_world_queries_allowed=FALSE sa_rate_threshold=0 service_name2key_map_file=(null) sharp_enabled=0
shield_mode=3 sm_assign_guid_func=uniq_count sm_db_dump=TRUE smp_threads=0 standalone=1 subnet_lst_file=(null)
support_mepi_speeds=TRUE support_mlnx_enhanced_link=FALSE suppress_mc_pkey_traps=0x1 sweep_every_hup_signal=TRUE
syslog_log_flags=0x00 tenants_policy_enabled=FALSE tenants_policy_file=/etc/opensm/tenants-policy.conf
topo_config_enabled=FALSE topo_config_file=(null) topo_policy_file=(null) updn_lid_tracking_converge_routes=TRUE
updn_lid_tracking_mode=FALSE updn_lid_tracking_prefer_total_routes=FALSE use_optimized_port_mask_slvl=TRUE
use_scatter_for_switch_lid=FALSE validate_smps=TRUE verbose_bypass_policy_file=(null) virt_default_hop_limit=2
virt_dump_file=(null) virt_enabled=2 virt_max_ports_in_process=64 vs_key_ci_protect_bits=1 vs_key_enable=0
vs_key_lease_period=60 vs_max_outstanding_mads=500
"""

NVIDIA_ONLY = dict(pair.split("=") for pair in _ADDED.split())
UPSTREAM_ONLY_PREFIXES = ("cc_ca_", "cc_cct", "cc_sw_", "nue_")


def is_upstream_only(key: str) -> bool:
    return key == "congestion_control" or key.startswith(UPSTREAM_ONLY_PREFIXES)
