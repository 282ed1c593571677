"""Drift, `inspect` and the UFM reader say the same of the same settings."""

import json

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.nccl.assess import assess as assess_nccl
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.settings import parse_settings as nccl_settings
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import conf
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.engines import ENGINES, why_no_sharp
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import fabric_intent
from tests.unit.inspection.both_ways import as_saved, on_manager, options, verdicts
from tests.unit.node.machines import Machine, problems, server
from tests.unit.opensm.manager_host import CONFIG, LOG, NVIDIA, UPSTREAM, ManagerHost, logged

AS_NVIDIA_WRITES = "ar_transport_mask 0x000A\n"
BUILD = {**NVIDIA, "ar_transport_mask": "0x000A", "dor_hyper_cube_mode": "FALSE"}
SHARP = {"sharp_state": "enabled"}
ROOTS = "root_guid_file /etc/opensm/roots\n"
OPENSM_FILES = [
    "routing_engine ar_updn\nsharp_enabled 2\n",
    "routing_engine minhop\nsharp_enabled 2\n",
    "routing_engine (null)\nsharp_enabled 2\n",
    "routing_engine minhop\nsharp_enabled 1\n",
    "routing_engine dor\nsharp_enabled 2\n",
    "routing_engine dor\nsharp_enabled 2\ndor_hyper_cube_mode TRUE\n",
    "routing_engine updn,minhop\n",
    "routing_engine ar_updn\nar_mode 0\n",
    "routing_engine ar_updn\nar_sl_mask 0x0\nshield_mode 0\n",
    f"routing_engine ftree,updm\n{ROOTS}",
    "routing_engine minhop\nrouting_algorithm 6\nadaptive_routing 2\n",
    "routing_engine minhop\nqos true\nuse_ucast_cache 1\n",
    "routing_engine minhop\nsweep_interval x\n",
    "routing_engine minhop\nsweep_interval 5\nsweep_interval 16\n",
    "routing_engine minhop\nsweep_intervall 5\n",
    "routing_engine minhop\r\nqos TRUE\r\nm_key=0x12\r\n",
    "routing_engine minhop\nforce_log_flush FALSE\nlog_flags 0x01\n",
    "routing_engine minhop\nqos TRUE\n\0\0\0\0",
]
OPENSM_VARIABLES = [
    {},
    SHARP,
    {"sharp_state": "disabled"},
    {**SHARP, "opensm_routing_algorithm": "adaptive", "opensm_root_guids": [1, 2]},
    {**SHARP, "opensm_routing_algorithm": "minhop"},
    {**SHARP, "opensm_routing_algorithm": "dor"},
    {"opensm_routing_algorithm": "minhop"},
    {"opensm_routing_algorithm": "nue"},
    {"opensm_adaptive_routing": "flowlet", "opensm_root_guids": "unmanaged", "opensm_compute_guids": "unmanaged"},
    {"opensm_adaptive_routing": False, "opensm_root_guids": "unmanaged", "opensm_compute_guids": "unmanaged"},
    {"opensm_adaptive_routing_service_levels": [1], "opensm_shield": True},
    {"opensm_qos": True, "opensm_priority": 5},
    {"opensm_options": {"sweep_interval": 16, "use_ucast_cache": 1, "sm_key": 7}},
    {"opensm_options": {"sweep_interval": None, "qos": None}},
    {"opensm_options": {"sweep_interval": "y"}},
    {"opensm_options": {"sweep_intervall": 5}},
]


def about_opensm_conf(finding):
    """Not about the daemons or the other files, which only a host has."""
    if finding.check == "opensm.engine":
        return finding.subject == "routing_engine"
    return (
        finding.check not in ("opensm.loaded", "opensm.secret_file", "sharp.manager")
        and not (finding.subject or "").startswith("/")
        and not finding.message.startswith("Not compared")
    )


def manager(folder, text, build=BUILD, **more):
    host = ManagerHost(folder / "host", text, build, **more)
    host.units["sharp_am.service"] = "ActiveState=active\nUnitFileState=enabled\n"
    return host


def assert_same_opensm_verdicts(folder, host):
    text = host.read_text(CONFIG)
    for variables in OPENSM_VARIABLES:
        on_host = verdicts(on_manager, host, variables, keep=about_opensm_conf)
        assert verdicts(as_saved, folder, "opensm-conf", text, variables, keep=about_opensm_conf) == on_host, variables


@pytest.mark.parametrize("text", OPENSM_FILES)
def test_opensm_conf(tmp_path, text):
    assert_same_opensm_verdicts(tmp_path, manager(tmp_path, f"{AS_NVIDIA_WRITES}{text}"))


@pytest.mark.parametrize("name", ["opensm-nvidia-fasrc.conf", "opensm-upstream-3.3.23-defaults.conf"])
def test_real_opensm_conf(tmp_path, samples, name):
    text = (samples / "sm" / name).read_text()
    assert_same_opensm_verdicts(tmp_path, manager(tmp_path, text, conf.parse(text)))


@pytest.mark.parametrize("variables", [{}, SHARP])
def test_sharp_over_minhop_is_one_fault_everywhere(tmp_path, variables):
    text = "routing_engine minhop\nsharp_enabled 2\n"
    host = manager(tmp_path, text)
    reply = json.dumps({"routing_engine_active": "minhop", "sharp_enabled": 2})
    for findings in (
        on_manager(host, variables),
        as_saved(tmp_path, "opensm-conf", text, variables),
        as_saved(tmp_path, "opensm-log", host.read_text(LOG), SHARP),
        as_saved(tmp_path, "ufm", reply, variables),
    ):
        assert [each.message for each in findings if each.status == "fault"] == ["SHARP cannot run over minhop."]


def test_the_engines_that_sharp_runs_over():
    allowed = {name for name in ENGINES if not why_no_sharp(name, {"dor_hyper_cube_mode": "FALSE"})}
    assert allowed == {"updn", "ar_updn", "ftree", "ar_ftree", "dfp", "dfp2"}
    assert why_no_sharp("dor", {"dor_hyper_cube_mode": "TRUE"}) is None


def test_the_file_of_a_ufm_host_is_read_though_its_opensm_cannot_be_asked(tmp_path):
    path = "/opt/ufm/files/conf/opensm/opensm.conf"
    host = manager(tmp_path, "", argv=("--config", path))
    host.write_text("/opt/ufm/files/log/opensm.log", logged("OpenSM 5.21", "Entering STANDBY state"))
    for text in OPENSM_FILES:
        host.write_text(path, text)
        saved = verdicts(as_saved, tmp_path, "opensm-conf", text, {}, keep=about_opensm_conf)
        assert verdicts(on_manager, host, {}, keep=about_opensm_conf) == saved, text


def test_what_a_saved_opensm_conf_cannot_show_is_said(tmp_path):
    variables = {"opensm_adaptive_routing": True, "opensm_qos_policy": "qos-ulps\n"}
    findings = as_saved(tmp_path, "opensm-conf", "qos TRUE\n", variables)
    assert ("opensm.engine", "unknown", "routing_engine") in problems(findings)
    assert any("Not compared" in each.message and "opensm_qos_policy" in each.message for each in findings)


def test_an_engine_newer_than_railwright_is_no_fault_where_it_ran(tmp_path):
    assert problems(on_manager(manager(tmp_path, "routing_engine brand_new\n", UPSTREAM), {})) == []


@pytest.mark.parametrize(
    ("configured", "fails", "declared", "status"),
    [
        ("lash", False, "lash", "ok"),
        ("lash", False, "sssp", "drift"),
        ("lash", True, "lash", "fault"),
        ("lash", True, None, "fault"),
        ("lash,minhop", True, "lash,minhop", "advice"),
        ("lash,minhop", True, None, "advice"),
    ],
)
def test_the_engine_that_ran_under_ufm(tmp_path, configured, fails, declared, status):
    host = manager(tmp_path, f"routing_engine {configured}\n")
    host.failing_engines = {"lash"} if fails else set()
    host.start()
    variables = {"opensm_routing_algorithm": declared}
    reply = json.dumps({"routing_engine": configured, "routing_engine_active": "minhop" if fails else "lash"})
    findings = on_manager(host, variables) + as_saved(tmp_path, "ufm", reply, variables)
    assert [each.status for each in findings if each.check.endswith(".engine")] == [status, status]


def test_ufm_gets_the_advice_that_its_keys_would_get_in_a_file(tmp_path):
    reply = {"routing_engine_active": "ar_updn", "ar_mode": 0, "sharp_enabled": 1}
    in_file = as_saved(tmp_path, "opensm-conf", "routing_engine ar_updn\nar_mode 0\nsharp_enabled 1\n", {})
    advice = {each.message for each in in_file if each.status == "advice"}
    assert len(advice) == 2
    assert advice < {each.message for each in as_saved(tmp_path, "ufm", json.dumps(reply), {})}


@pytest.mark.parametrize("text", ["ib_qpc_sl 1\n", "ib_qpc_pkey 0x8011\nib_qpc_sl 0\n", "ib_qpc_pkey 0x11\n"])
@pytest.mark.parametrize(
    "variables",
    [
        {},
        SHARP,
        {**SHARP, "sharp_pkey": 0x11},
        {**SHARP, "sharp_options": {"ib_qpc_sl": 1, "ib_qpc_pkey": None}},
        {"sharp_state": "disabled", "sharp_options": {"ib_qpc_sl": 1}},
        {"sharp_options": {"ib_qpc_sl": 2}},
    ],
)
def test_sharp_am_cfg(tmp_path, text, variables):
    def about_the_file(finding):
        return finding.check == "sharp.config" and not finding.message.startswith("Not compared")

    host = manager(tmp_path, "sharp_enabled 2\n")
    host.write_text("/etc/sharp/sharp_am.cfg", text)
    saved = verdicts(as_saved, tmp_path, None, text, variables, keep=about_the_file)
    assert saved == verdicts(on_manager, host, variables, keep=about_the_file)


def test_a_pkey_without_the_membership_bit_is_a_fault(tmp_path):
    assert ("sharp.config", "fault", "ib_qpc_pkey") in problems(as_saved(tmp_path, None, "ib_qpc_pkey 0x11\n", {}))


NCCL_SITE_LINES = [
    "",
    "NCCL_DEBUG=WARN\n",
    "NCCL_IB_DISABLE=1\nNCCL_IB_TIMEOUT=22\n",
    "export NCCL_DEBUG=INFO\nNCCL_NET_BUFFER_SIZE=4\n",
    "NCCL_IB_SL=3\nNCCL_COLLNET_ENABLE=0\r\n",
]
NCCL_VARIABLES = [
    {"nccl_env": {}},
    {"nccl_env": {"NCCL_DEBUG": "VERSION"}},
    {"nccl_env": {"NCCL_IB_DISABLE": None, "NCCL_NET": "Socket"}},
    {"nccl_env": {"NCCL_DEBUG": "INFO"}, "nccl_env_host": {"NCCL_DEBUG": "ABORT"}},
    {"nccl_env": {"NCCL_IB_TIMEOUT": "soon"}},
    {"nccl_env": {}, "nccl_exclusive": True},
    {"nccl_env": {}, "opensm_adaptive_routing": True, "opensm_adaptive_routing_service_levels": [1, 2]},
    {"nccl_env": {"NCCL_IB_SL": 5}, "opensm_routing_algorithm": 6, "opensm_adaptive_routing_service_levels": 1},
    {"nccl_env": {}, "opensm_adaptive_routing": False, "sharp_state": "disabled"},
    {"nccl_env": {}, **SHARP, "nccl_sharp_plugin": True},
    {"nccl_env": {}, **SHARP, "nccl_sharp_plugin": False},
]
TUNED = {
    "nccl_env": {"NCCL_SOCKET_IFNAME": "eth0"},
    "opensm_adaptive_routing": True,
    **SHARP,
    "nccl_sharp_plugin": True,
}


def assess_node(machine, variables):
    fabric = fabric_intent(options("opensm", variables), variables.get("sharp_state"))
    return assess_nccl(machine, nccl_settings({**options("nccl", variables), **vars(fabric)}), machine.hardware())


def on_node(machine, variables):
    return assess_node(machine, variables).findings


def tuned_node(folder, variables):
    machine = Machine(folder / "node", server())
    machine.converge(lambda: assess_node(machine, variables))
    return machine, machine.read_text("/etc/nccl.conf")


@pytest.mark.parametrize("earlier", [{}, TUNED])
@pytest.mark.parametrize("site_lines", NCCL_SITE_LINES)
def test_nccl_conf(tmp_path, earlier, site_lines):
    machine, ours = tuned_node(tmp_path, earlier)
    text = f"{ours}\n{site_lines}" if site_lines else ours
    machine.put("/etc/nccl.conf", text)
    for variables in NCCL_VARIABLES:
        saved = verdicts(as_saved, tmp_path, "nccl-conf", text, variables)
        assert saved == verdicts(on_node, machine, variables), variables


def test_an_nccl_conf_in_utf_16_is_a_fault_both_ways(tmp_path):
    machine, content = Machine(tmp_path / "node", server()), "NCCL_DEBUG=WARN\n".encode("utf-16")
    machine.put("/etc/nccl.conf", content)
    assert ("nccl.syntax", "fault", None) in problems(on_node(machine, {}))
    saved = as_saved(tmp_path, None, content.decode(errors="surrogateescape"), {})
    assert problems(saved) == [("nccl.syntax", "fault", None)]


@pytest.mark.parametrize("variables", [{}, TUNED, {"nccl_env_host": {}}])
def test_the_nccl_conf_that_railwright_wrote_passes_with_any_part_of_its_variables(tmp_path, variables):
    assert problems(as_saved(tmp_path, "nccl-conf", tuned_node(tmp_path, TUNED)[1], variables)) == []


@pytest.mark.parametrize(
    ("text", "statuses"),
    [("NCCL_DEBUG=WARN\n", {"ok"}), ("NCCL_DEBUG=WARN\nNCCL_DEBUG=INFO\n", {"ok", "drift"})],
)
def test_a_saved_nccl_conf_with_the_declared_values_needs_no_comments(tmp_path, text, statuses):
    findings = as_saved(tmp_path, "nccl-conf", text, {"nccl_env": {"NCCL_DEBUG": "WARN"}})
    assert {each.status for each in findings} == statuses


@pytest.mark.parametrize(("variables", "status"), [({}, "fault"), ({"gpudirect_pairs": {"0": "mlx5_0"}}, "advice")])
def test_a_far_nic_that_is_declared_is_advice_in_a_matrix_as_on_a_node(tmp_path, variables, status):
    matrix = "\tGPU0\tmlx5_0\tCPU Affinity\nGPU0\t X \tSYS\t0-7\nmlx5_0\tSYS\t X \n"
    assert problems(as_saved(tmp_path, None, matrix, variables)) == [("gpudirect.affinity", status, "GPU0")]


def test_a_declared_value_is_not_shown_as_the_files_actual_one(tmp_path):
    findings = as_saved(tmp_path, "nccl-conf", "NCCL_DEBUG=WARN\n", {"nccl_env": {"NCCL_DEBUG": "INFO"}})
    assert {each.actual for each in findings if each.subject == "NCCL_DEBUG"} == {"WARN", None}
    assert any("The value INFO is not applied yet." in each.message for each in findings)
