import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import Backup
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError, InputError
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.document import Document, ManagedKey, Model
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.formats import CONF, DOCKER, ENROOT, PROFILE
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.plugin import find_sharp_plugin
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.settings import parse_settings
from tests.unit.node.machines import Machine, gpu, nic, port, problems, server, switch

RAILS = {"NCCL_IB_HCA": "=mlx5_0,mlx5_1"}
PLUGIN = "/opt/hpcx-v2.22/nccl_rdma_sharp_plugin/lib/libnccl-net.so"
ALL_FILES = {"profile": True, "docker_env": "yes", "enroot_env": True}


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path, server())


def judged(machine, **options):
    return assess(machine, parse_settings(options), machine.hardware(options.get("pairs")))


def written(machine, **options):
    machine.converge(lambda: judged(machine, **options))
    return values(machine)


def values(machine, kind=CONF):
    return kind.values(machine.read_text(kind.default_path) or "")


def test_little_is_set_and_each_line_has_its_reason(machine):
    assert written(machine) == RAILS
    machine.put(PLUGIN, "ELF")
    machine.put("/etc/ld.so.conf.d/hpcx.conf", PLUGIN.removesuffix("libnccl-net.so"))
    tuned = {"adaptive_routing": True, "service_levels": [2, 1], "sharp": True}
    assert {change.enables for change in judged(machine, **tuned).changes} == {(), ("sharp",), ("adaptive_routing",)}
    everything = {**RAILS, "NCCL_IB_ADAPTIVE_ROUTING": "1", "NCCL_IB_SL": "1", "NCCL_COLLNET_ENABLE": "1"}
    assert written(machine, **tuned) == everything
    lines = machine.read_text("/etc/nccl.conf").splitlines()[1:]
    assert all(
        reason.startswith(f"# {line.split('=')[0]} ") and "=" not in reason
        for reason, line in zip(lines[::2], lines[1::2], strict=True)
    )
    assert problems(judged(machine, **tuned)) == []
    assert written(machine) == everything  # An undeclared fabric changes nothing.
    assert written(machine, adaptive_routing=False, sharp=False) == RAILS


def test_sharp_needs_its_own_plugin(machine):
    machine.put("/usr/lib64/libnccl-net.so", "libfabric.so.1")
    assert written(machine, sharp=True) == RAILS
    assert problems(judged(machine, sharp=True)) == [("nccl.sharp_plugin", "fault", None)]
    assert "NCCL_COLLNET_ENABLE" in written(machine, sharp=True, sharp_plugin=True)
    machine.put("/usr/lib64/libnccl-net.so", "libsharp_coll.so.6")
    assert find_sharp_plugin(machine) == "/usr/lib64/libnccl-net.so"


@pytest.mark.parametrize(
    "home",
    ["/opt/hpcx-v2.22", "/opt/mellanox/hpcx", "/opt/nvidia/hpc_sdk/Linux_x86_64/25.3/comm_libs/12.8/hpcx/latest"],
)
def test_a_plugin_on_no_library_path_is_neither_missing_nor_in_use(machine, home):
    machine.put(f"{home}/nccl_rdma_sharp_plugin/lib/libnccl-net.so", "ELF")
    assert "NCCL_COLLNET_ENABLE" in written(machine, sharp=True)
    result = judged(machine, sharp=True)
    assert (problems(result), result.facts["nccl"]["features"]["sharp"]) == (
        [("nccl.sharp_plugin", "advice", None)],
        None,
    )


def test_a_login_can_put_the_plugin_on_the_library_path(machine):
    machine.put("/apps/sharp/lib/libnccl-net.so", "libsharp_coll.so.6")
    machine.put("/etc/profile.d/site.sh", "export LD_LIBRARY_PATH=/apps/sharp/lib/")
    assert "NCCL_COLLNET_ENABLE" in written(machine, sharp=True)
    result = judged(machine, sharp=True)
    assert (problems(result), result.facts["nccl"]["features"]["sharp"]) == ([], True)


def test_the_variables_of_nccl_2_32_are_known(machine):
    env = {"NCCL_IB_RAIL_POLICY": "1", "NCCL_IB_PKEY_VALUE": "0x8011", "NCCL_DEBUG_LEVELS": "WARN"}
    written(machine, env=env)
    assert problems(judged(machine, env=env)) == []


def test_layers_add_and_remove(machine):
    layers = {
        "env": {"NCCL_DEBUG": "INFO", "NCCL_IB_TC": 41, "NCCL_IGNORE_CPU_AFFINITY": "yes"},
        "env_group": {"NCCL_DEBUG": "WARN", "NCCL_IB_HCA": None},
        "env_host": {"NCCL_IB_TC": None},
    }
    assert written(machine, **layers) == {"NCCL_DEBUG": "WARN", "NCCL_IGNORE_CPU_AFFINITY": "1"}
    assert written(machine) == RAILS


def test_the_sites_keys_are_kept_and_reported_unless_exclusive(machine):
    old = b"# caf\xe9\nNCCL_IB_HCA=mlx5\nNCCL_SOCKET_IFNAME=eth0\nHF_TOKEN=hunter2"
    machine.put("/etc/nccl.conf", old)
    assert "hunter2" not in repr((result := judged(machine, exclusive=True)).findings + result.changes)
    assert written(machine) == {**RAILS, "NCCL_SOCKET_IFNAME": "eth0", "HF_TOKEN": "hunter2"}
    assert problems(judged(machine)) == [
        ("nccl.unmanaged", "advice", name) for name in ("NCCL_SOCKET_IFNAME", "HF_TOKEN")
    ]
    assert written(machine, exclusive=True) == RAILS
    Backup(machine, "test").restore()
    assert machine.path("/etc/nccl.conf").read_bytes() == old


def test_the_list_outlives_a_port_that_is_down_and_an_adapter_that_is_gone(machine):
    machine.put("/sys/class/infiniband/mlx5_1/ports/1/state", "1: DOWN")
    assert written(machine) == RAILS
    machine.plug(server(1))
    assert written(machine) == RAILS
    assert ("nccl.rails", "fault", None) in problems(judged(machine))
    assert written(machine, pairs={0: "mlx5_0"}) == {"NCCL_IB_HCA": "=mlx5_0"}


def test_a_port_that_goes_down_lets_no_storage_card_into_the_list(tmp_path):
    machine = Machine(tmp_path, [port(switch(nic("storage", rate=200), gpu(), nic("rail")))])
    assert written(machine) == {"NCCL_IB_HCA": "=rail"}
    machine.put("/sys/class/infiniband/rail/ports/1/state", "1: DOWN")
    assert written(machine) == {"NCCL_IB_HCA": "=rail"}


def test_a_key_goes_with_its_declaration_whatever_the_fabric(machine):
    written(machine, env={"NCCL_IB_SL": 3})
    assert written(machine) == RAILS


def test_a_list_that_someone_lengthened_is_put_right(machine):
    written(machine)
    machine.put("/etc/nccl.conf", machine.read_text("/etc/nccl.conf").replace("mlx5_1\n", "mlx5_1,mlx5_10\n"))
    assert problems(judged(machine)) == [("nccl.configured", "drift", "NCCL_IB_HCA")]
    assert written(machine) == RAILS


@pytest.mark.parametrize("guest", [False, True])
def test_no_list_is_written_empty_or_guessed(tmp_path, guest):
    nics = [nic("a"), nic("b")] if guest else [nic("roce", layer="Ethernet")]
    machine = Machine(tmp_path, [port(part) for part in (gpu(), *nics)])
    machine.put("/sys/class/dmi/id/sys_vendor", "QEMU" if guest else "Dell")
    result = judged(machine)
    assert (problems(result), result.steps) == ([("nccl.rails", "advice", None)], [])


def test_a_hold_leaves_fleet_wide_keys_as_they_are_in_every_file(machine):
    machine.put("/etc/nccl.conf", "NCCL_PROTO=Simple\n")
    written(machine, env={"NCCL_ALGO": "Ring", "NCCL_CROSS_NIC": 0}, **ALL_FILES)
    options = {
        "env": {"NCCL_ALGO": "Tree", "NCCL_DEBUG": "WARN"},
        "sharp": True,
        "sharp_plugin": True,
        "exclusive": True,
        **ALL_FILES,
    }
    planned = judged(machine, **options).changes
    held = {**RAILS, "NCCL_ALGO": "Ring", "NCCL_CROSS_NIC": "0", "NCCL_DEBUG": "WARN"}
    assert written(machine, hold_fleet_wide=True, **options) == {**held, "NCCL_PROTO": "Simple"}
    assert [values(machine, kind) for kind in (PROFILE, DOCKER, ENROOT)] == [held] * 3
    assert judged(machine, **options).changes == [change for change in planned if change.fleet_wide]
    assert written(machine, **options) == {
        **RAILS,
        "NCCL_ALGO": "Tree",
        "NCCL_COLLNET_ENABLE": "1",
        "NCCL_DEBUG": "WARN",
    }


def test_each_file_has_its_own_quoting_and_goes_when_no_longer_asked_for(machine):
    value = '"a b\'; touch x $(id) # c"'
    written(machine, env={"UCX_X": value}, **ALL_FILES)
    script = ["sh", "-c", '. "$0"; printenv UCX_X', machine.path(PROFILE.default_path)]
    assert subprocess.check_output(script, text=True, cwd=machine.root) == f"{value}\n"
    assert f"\nUCX_X={value}\n" in machine.read_text(DOCKER.default_path)
    assert f'\nUCX_X="{value}"\n' in machine.read_text(ENROOT.default_path)
    written(machine)
    assert [machine.read_text(kind.default_path) for kind in (PROFILE, DOCKER, ENROOT)] == [None] * 3


def test_what_overrides_the_file_is_reported(machine):
    written(machine, profile=True)
    machine.put("/etc/profile.d/site.sh", "export NCCL_IB_HCA='mlx5' # all\nexport NCCL_CONF_FILE=/opt/nccl.conf\n")
    machine.put("/opt/nccl.conf", "NCCL_IB_DISABLE=1\n")
    machine.put("/etc/environment", 'NCCL_DEBUG="WARN"\n')
    assert sorted(found[1:] for found in problems(judged(machine, profile=True))) == [
        ("advice", "NCCL_CONF_FILE"),
        ("advice", "NCCL_DEBUG"),
        ("fault", "NCCL_IB_DISABLE"),
        ("fault", "NCCL_IB_HCA"),
    ]


@pytest.mark.parametrize("path", ["/etc/environment", "/root/.nccl.conf"])
def test_a_file_that_may_override_and_cannot_be_read_is_unknown(machine, monkeypatch, path):
    written(machine)
    machine.put(path, "NCCL_IB_DISABLE=1\n")
    read_text = machine.read_text

    def refuse(wanted):
        if wanted == path:
            raise HostError(f"Cannot read {path}: Input/output error.")
        return read_text(wanted)

    monkeypatch.setattr(machine, "read_text", refuse)
    assert [each.status for each in judged(machine).findings if each.check == "nccl.override"] == ["unknown"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": {"NCCL_IB_HCA": "="}}, "selects every adapter"),
        ({"env": {"NCCL_BUFFSIZE": "64M"}}, "read '64M' as 64"),
        ({"env_host": {"NCCL_DEBUG": "WARN\nNCCL_IB_DISABLE=1"}}, "nccl_env_host: NCCL_DEBUG: .*one line"),
        ({"env": {"A B": 1}}, "not the name"),
        ({"env": {"NCCL_IB_HCA": ["mlx5_0"]}}, "in quotes"),
        ({"env": {"A": "${HOME}"}, "enroot_env": True}, "enroot expands"),
        ({"profile": "nccl.sh"}, "absolute path"),
        ({"docker_env": "/etc//nccl.conf"}, "already written"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        parse_settings(options)


LINES = st.lists(
    st.sampled_from(["A=1", "B=2", "A=3", "export B='4'", "", "# A (Railwright): x", "# note", "C", " A=5\r"])
)


@given(
    LINES,
    st.text(st.characters(min_codepoint=32, max_codepoint=0x2100)),
    st.sampled_from([CONF, PROFILE, DOCKER, ENROOT]),
    st.booleans(),
)
def test_any_file_takes_any_value_in_one_rewrite(lines, value, kind, exclusive):
    model = Model({"B": ManagedKey(value, "declared.")})
    once = Document("\n".join(lines), kind).rewritten(model, exclusive)
    assert once.values["B"] == value
    assert once.rewritten(model, exclusive).text == once.text
    assert once.text.count("# note") == lines.count("# note")


def test_a_file_that_jobs_cannot_read_is_a_fault_and_turns_sharp_off(machine):
    options = {"sharp": True, "sharp_plugin": True}
    written(machine, **options)
    assert judged(machine, **options).facts["nccl"]["features"]["sharp"] is True
    machine.path("/etc/nccl.conf").chmod(0o600)
    result = judged(machine, **options)
    assert problems(result) == [("nccl.readable", "fault", "/etc/nccl.conf")]
    assert result.facts["nccl"]["features"]["sharp"] is False


@pytest.mark.parametrize(
    ("script", "name", "lost"),
    [
        ("export A=x NCCL_IB_DISABLE=1", "NCCL_IB_DISABLE", {"adaptive_routing", "sharp", "gpudirect"}),
        ("NCCL_COLLNET_ENABLE=0; export NCCL_COLLNET_ENABLE", "NCCL_COLLNET_ENABLE", {"sharp"}),
        ("export NCCL_NET_PLUGIN=none", "NCCL_NET_PLUGIN", {"sharp"}),
        ("export NCCL_DMABUF_ENABLE=0", "NCCL_DMABUF_ENABLE", {"gpudirect"}),
    ],
)
def test_a_logins_environment_decides(machine, script, name, lost):
    machine.put("/proc/sys/kernel/osrelease", "6.8.0")
    machine.put("/proc/driver/nvidia/version", "NVIDIA UNIX Open Kernel Module")
    options = {"sharp": True, "sharp_plugin": True, "profile": True}
    written(machine, **options)
    machine.put("/etc/profile.d/zz.sh", script)
    result = judged(machine, **options)
    assert problems(result) == [("nccl.override", "fault", name)]
    assert {feature for feature, is_on in result.facts["nccl"]["features"].items() if not is_on} == lost


@pytest.mark.parametrize("kind", [PROFILE, ENROOT])
@pytest.mark.parametrize("is_asked_for", [True, False])
def test_the_sites_own_line_in_one_of_railwrights_files_is_an_override(machine, kind, is_asked_for):
    machine.put(kind.default_path, kind.write("NCCL_IB_DISABLE", "1") + "\n")
    options = ALL_FILES if is_asked_for else {}
    written(machine, **options)
    result = judged(machine, **options)
    assert ("nccl.override", "fault", "NCCL_IB_DISABLE") in problems(result)
    assert not any(result.facts["nccl"]["features"].values())


@pytest.mark.parametrize(
    ("name", "value", "feature", "state"),
    [
        ("NCCL_ALGO", "Ring,Tree", "sharp", False),
        ("NCCL_NET", "IB", "sharp", None),
        ("NCCL_IB_HCA", "nothing", "gpudirect", False),
        ("NCCL_IB_SL", "3", "adaptive_routing", False),
        ("NCCL_IB_AR_THRESHOLD", "99999999", "adaptive_routing", None),
    ],
)
def test_a_value_that_may_keep_jobs_from_a_feature_shows_in_the_state(machine, name, value, feature, state):
    options = {"sharp": True, "sharp_plugin": True, "adaptive_routing": True, "service_levels": [1]}
    written(machine, **options)
    assert judged(machine, **options).facts["nccl"]["features"][feature] is True
    machine.put("/etc/environment", f"{name}={value}\n")
    assert judged(machine, **options).facts["nccl"]["features"][feature] is state
