import shlex
import subprocess
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.acs import boot_unit, command_line
from ansible_collections.railwright.fabric.plugins.module_utils.acs.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.acs.policy import wanted_patterns
from ansible_collections.railwright.fabric.plugins.module_utils.acs.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import Backup
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError, InputError
from ansible_collections.railwright.fabric.plugins.module_utils.pcie.sysfs import SysfsTree
from tests.unit.node.machines import (
    CONNECTX,
    GRACE,
    L40S,
    VERA,
    Machine,
    drive,
    gpu,
    grace_tray,
    nic,
    port,
    problems,
    server,
    switch,
)


def judged(machine, **options):
    return assess(machine, parse_settings({"policy": "auto", **options}), machine.hardware())


def converged(machine, **options):
    return machine.converge(lambda: judged(machine, **options))


def run_boot_script(machine):
    command = ["sh", machine.path(boot_unit.SCRIPT), machine.path("/sys/devices")]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def parents(machine, value=0):
    """The port above each GPU and each rail of `server`."""
    ends = [part for part in machine.parts if part.class_code in (0x0302, 0x0207) and part.parent.parent]
    return {part.parent.address: value for part in ends}


def test_only_the_ports_between_gpus_and_rails_change_and_a_restore_undoes_it(tmp_path):
    machine = Machine(tmp_path, server())
    assert {check for check, status, _ in problems(judged(machine)) if status == "drift"} == {
        "acs.effective",
        "acs.boot",
    }
    assert converged(machine)["changed"]
    assert machine.changed_bridges() == parents(machine)
    assert problems(judged(machine)) == []
    assert not converged(machine)["changed"]
    Backup(machine, "test").restore()
    assert machine.changed_bridges() == {}
    assert not machine.path("/etc").exists()


@pytest.mark.parametrize("policy", [None, "audit"])
def test_an_audit_reports_and_plans_nothing(tmp_path, policy):
    result = judged(Machine(tmp_path, server(1)), policy=policy)
    assert [status for _, status, _ in problems(result)] == ["drift", "drift", "advice"]
    assert (result.steps, result.changes) == ([], [])


def test_without_nvlink_the_root_ports_between_gpus_change_too(tmp_path):
    roots = [port(switch(gpu(L40S), nic(f"mlx5_{index}"))) for index in range(2)]
    machine = Machine(tmp_path, [*roots, port(drive())])
    assert len(judged(machine, nvlink=True).steps) == len(judged(machine).steps) - 2
    converged(machine)
    assert machine.changed_bridges() == {**parents(machine), **{root.address: 0 for root in roots}}


def test_single_bridges_can_be_set_or_left_out(tmp_path):
    machine = Machine(tmp_path, roots := server(1))
    first, second = parents(machine)
    converged(machine, bridges={first: None, roots[1].address[5:]: "xxx0xxx"})
    assert machine.changed_bridges() == {second: 0, roots[1].address: 0x15}
    with pytest.raises(InputError, match="no bridge at 0000:ee"):
        judged(machine, bridges={"ee:00.0": "xx000x0"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "atuo"}, "Did you mean auto"),
        ({"policy": "manual"}, "needs acs_bridges"),
        ({"bridges": {"17:01.0": "xx000x0"}}, "needs acs_policy"),
        ({"policy": "auto", "bridges": {"17:01.0": 4609}}, "in quotes"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        parse_settings(options)


@pytest.mark.parametrize(
    ("path", "text"),
    [("/sys/class/dmi/id/sys_vendor", "QEMU"), ("/proc/cpuinfo", "flags\t\t: fpu hypervisor sse\n"), (None, "")],
)
def test_guests_and_passthrough_hosts_are_left_alone_unless_told(tmp_path, path, text):
    passed = [] if path else [port(drive())]
    for root in passed:
        root.below["00.0"].links = {"driver": "vfio-pci"}
    machine = Machine(tmp_path, server(1) + passed)
    if path:
        machine.put(path, text)
    result = judged(machine)
    assert (problems(result), result.changes) == ([("acs.policy", "advice", None)], [])
    converged(machine, allow_virtual="yes")
    assert machine.changed_bridges() == parents(machine)
    assert ("acs.boot", "fault", None) in problems(judged(machine))


@pytest.mark.parametrize(
    "content", [b"\x00\x10" + bytes(62), b"\xff" * 4096, 256], ids=["not root", "fallen off", "no extended space"]
)
def test_unreadable_config_space_is_unknown_and_nothing_is_planned(tmp_path, content):
    machine = Machine(tmp_path, server(1))
    bridge = next(part for part in machine.parts if part.address in parents(machine))
    machine.config(bridge).write_bytes(machine.config(bridge).read_bytes()[:256] if content == 256 else content)
    result = judged(machine)
    assert ("acs.effective", "unknown", bridge.address) in problems(result)
    assert not result.steps
    assert all(finding.status != "ok" for finding in result.findings if finding.check == "acs.effective")


def test_a_write_that_does_not_hold_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(SysfsTree, "write_config", lambda *arguments: None)
    with pytest.raises(HostError, match="reads 0x1d after 0x00 was written"):
        converged(Machine(tmp_path, server(1)))


@pytest.mark.parametrize("acpi", [False, True])
def test_boot_script_and_undo_follow_renumbered_buses(tmp_path, acpi):
    def boot(first_bus):
        machine.plug(server(), first_bus)
        for index, folder in enumerate(machine.list_directory("/sys/devices") if acpi else []):
            machine.put(f"/sys/devices/{folder}/firmware_node/path", f"\\_SB_.PC0{index}\n")

    machine = Machine(tmp_path, server())
    boot(0x10)
    converged(machine)
    boot(0x13)
    assert run_boot_script(machine).returncode == 0
    assert machine.changed_bridges() == parents(machine)
    assert problems(judged(machine)) == []
    Backup(machine, "test").restore()
    assert machine.changed_bridges() == {}


@pytest.mark.parametrize("change", ["another switch", "another host bridge"])
def test_neither_boot_script_nor_undo_writes_to_another_device(tmp_path, change):
    machine = Machine(tmp_path, server(1))
    converged(machine)
    others = [port(switch(drive(), drive(), ids=(0x11F8, 0x4128) if change == "another switch" else (0x1000, 0xC030)))]
    roots = [*others, port(drive())] if change == "another switch" else others + server(1)
    for part in (part for root in roots for part in root.walk() if part.acs):
        part.acs = 0x0C
    machine.plug(roots)
    assert "is missing" in run_boot_script(machine).stderr
    with pytest.raises(HostError, match="no longer at"):
        Backup(machine, "test").restore()
    assert machine.changed_bridges() == {}


def patterns(machine, **options):
    wanted = wanted_patterns(machine.hardware(), parse_settings({"policy": "auto", **options}))
    has_acs = {part.address for part in machine.parts if part.acs is not None}
    return [str(pattern) for bridge, pattern in wanted.items() if bridge.address in has_acs]


def test_inline_boards_are_cleared_unless_prepared_for_guests(tmp_path):
    machine = Machine(tmp_path, [port(switch(nic("mlx5_0"), switch(gpu(), ids=CONNECTX), ids=CONNECTX)), port(drive())])
    assert patterns(machine) == ["xx000x0"] * 4
    machine.plug([port(switch(nic("mlx5_0", ats=True), switch(gpu(), ids=CONNECTX), ids=CONNECTX))])
    assert problems(judged(machine)) == [("acs.policy", "advice", None)]
    assert patterns(machine) == ["xx111x1", "1x111x1", "xx111x1", "xx111x1"]


def test_the_numa_layout_keeps_isolation_and_respects_the_capability_word(tmp_path):
    vera = port(gpu(), ids=VERA, acs=0, capability=0x05)
    machine = Machine(tmp_path, [vera, port(switch(nic("mlx5_0"), ids=CONNECTX), ids=GRACE)])
    assert patterns(machine) == ["xx101x1", "xx111x1", "xx111x1"]
    converged(machine)
    assert machine.changed_bridges() == {vera.address: 0x05}
    assert problems(judged(machine)) == [("acs.effective", "advice", vera.address)]


class Tray(Machine):
    def __init__(self, root):
        super().__init__(root, grace_tray())
        self.put("/etc/default/grub", 'GRUB_CMDLINE_LINUX="quiet"\n')
        self.programs["update-grub"] = self.update_grub

    def update_grub(self, arguments):
        script = (
            'for f in grub grub.d/*.cfg; do [ -e "$f" ] && . "./$f"; done; echo "linux /vmlinuz $GRUB_CMDLINE_LINUX"'
        )
        self.put("/boot/grub/grub.cfg", subprocess.check_output(["sh", "-c", script], cwd=self.path("/etc/default")))
        return 0, ""

    def reboot(self, kernel_obeys=True):
        line = " ".join(shlex.split(self.read_text("/boot/grub/grub.cfg")))
        self.put("/proc/cmdline", line)
        tray, asked = grace_tray(), command_line.read_patterns(line) if kernel_obeys else {}
        for part, old in zip((part for root in tray.values() for part in root.walk()), self.parts, strict=True):
            part.links = {"iommu_group": old.address[:4] if asked else old.address}
            if old.address in asked:
                part.acs = int(asked[old.address].replace("x", "0"), 2)
        self.plug(tray)


def test_data_direct_waits_for_a_reboot_and_then_is_clean(tmp_path):
    tray = Tray(tmp_path)
    converged(tray)
    assert tray.changed_bridges() == {}
    pending = judged(tray)
    assert [change.impact for change in pending.changes] == ["reboot"]
    assert ("acs.reboot", "drift", None) in problems(pending)
    assert not pending.steps
    tray.reboot()
    assert problems(judged(tray)) == []
    with pytest.raises(InputError, match="break GPUDirect"):
        judged(tray, policy="conventional")


def test_a_generated_tray_has_the_patterns_of_the_real_one(tmp_path, samples):
    tray = Tray(tmp_path)
    converged(tray)
    real = (samples / "node/acs/rdma_topo-generated-config-acs.cfg").read_text()
    assert tray.read_text(command_line.DROP_IN).splitlines()[-1] == real.splitlines()[-1]
    assert len(command_line.read_patterns(real)) == 12


def test_a_kernel_that_ignores_the_patterns_is_a_fault_and_is_not_hidden(tmp_path):
    tray = Tray(tmp_path)
    converged(tray)
    tray.reboot(kernel_obeys=False)
    result = judged(tray)
    assert ("acs.iommu_group", "fault", "0008:06:00.0") in problems(result)
    assert not result.steps


def test_other_grub_files_are_honoured_and_an_interrupted_run_is_finished(tmp_path):
    tray, theirs = Tray(tmp_path), "/etc/default/grub.d/config-acs.cfg"
    converged(tray)
    tray.put("/boot/grub/grub.cfg", "linux /vmlinuz quiet\n")
    assert [step.argv for step in judged(tray).steps] == [["update-grub"]]
    tray.path(command_line.DROP_IN).rename(tray.path(theirs))
    converged(tray)
    assert tray.list_directory("/etc/default/grub.d") == ["config-acs.cfg"]
    tray.put(theirs, 'GRUB_CMDLINE_LINUX="pci=config_acs=xx000x0@0008:00:00.0"\n')
    assert any(theirs in finding.message and finding.blocks == ("acs",) for finding in judged(tray).findings)


def grubby_on(words):
    """As grubby-bls: it removes first, and an added argument replaces those that match up to its last `=`."""

    def grubby(arguments):
        options = dict(argument.split("=", 1) for argument in arguments)
        added = options.get("--args", "").split()
        names = [*options.get("--remove-args", "").split(), *(word.rpartition("=")[0] for word in added)]
        words[:] = [word for word in words if not any(f"{word}=".startswith(f"{name}=") for name in names)] + added
        return 0, f'index=0\nargs="{" ".join(words)}"\n'

    return grubby


def test_patterns_that_grub_would_cut_at_a_semicolon_do_not_pass(tmp_path):
    tray, theirs = Tray(tmp_path), "/etc/default/grub.d/site.cfg"
    converged(tray)
    patterns = command_line.parameter(command_line.read_patterns(tray.read_text(command_line.DROP_IN)))
    tray.path(command_line.DROP_IN).unlink()
    tray.put(theirs, f'GRUB_CMDLINE_LINUX="pci=config_acs={patterns}"\n')
    tray.update_grub([])
    assert any("semicolon" in finding.message and finding.blocks == ("acs",) for finding in judged(tray).findings)

    words = ["ro", f"pci=config_acs={patterns}"]
    tray.programs = {"grubby": grubby_on(words)}
    converged(tray)
    assert words == ["ro", f"pci=config_acs='{patterns}'"]
    words[1] = "pci=config_acs=" + patterns.replace(";", "\\;")
    assert not judged(tray).steps


@pytest.mark.parametrize("theirs", ["pci=realloc", "pci=realloc=off"])
def test_grubby_keeps_the_other_pci_options_and_can_be_undone(tmp_path, theirs):
    tray, words = Tray(tmp_path), ["ro", theirs]
    tray.programs = {"grubby": grubby_on(words)}
    converged(tray)
    assert words[:2] == ["ro", theirs]
    assert len(command_line.read_patterns(words[2])) == 12
    Backup(tray, "test").restore()
    assert words == ["ro", theirs]
    tray.programs = {}
    assert any("neither update-grub nor grubby" in finding.message for finding in judged(tray).findings)


def test_a_tray_without_one_of_its_gpus_is_not_guessed_at(tmp_path):
    roots = grace_tray()
    next(part for part in roots[9].walk() if part.class_code == 0x0302).ids = (0x144D, 1)
    result = judged(Machine(tmp_path, roots))
    assert (problems(result), result.steps) == ([("acs.policy", "unknown", None)], [])


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ((0, "OK\tAll fine\n"), "ok"),
        ((100, "OK\ta\nFAIL\tACS for cx_switch has incorrect values\n"), "fault"),
        ((100, "E: No supported topology detected\n"), "advice"),
        ((1, "Traceback\n"), "unknown"),
    ],
)
def test_rdma_topo_is_asked_for_a_second_opinion(tmp_path, answer, status):
    machine = Machine(tmp_path, [port(gpu(), ids=GRACE), port(nic("mlx5_0"), ids=GRACE)])
    machine.programs["rdma_topo"] = lambda arguments: answer
    assert [finding.status for finding in judged(machine).findings if finding.check == "acs.rdma_topo"] == [status]


@given(st.text(alphabet="pci=,config_acs@;:.01x \"'\\#\n"))
def test_any_command_line_is_read_and_the_last_parameter_wins(noise):
    assert command_line.read_patterns(f"{noise}\nro pci=realloc,config_acs=10x@17:01.0") == {"0000:17:01.0": "xxxx10x"}


ENDS = st.sampled_from(["sxm", "pcie", "nic", "nic", "drive"])
BRANCHES = st.recursive(ENDS, lambda inner: st.lists(inner, min_size=1, max_size=3), max_leaves=5)


def grown(branch, names):
    if isinstance(branch, list):
        return switch(*(grown(each, names) for each in branch))
    return {"sxm": gpu, "pcie": lambda: gpu(L40S), "nic": lambda: nic(f"mlx5_{next(names)}"), "drive": drive}[branch]()


def above(part):
    return {part.parent, *above(part.parent)} if part.parent else set()


@pytest.mark.slow
@given(st.lists(BRANCHES, min_size=1, max_size=3), st.randoms())
def test_no_bridge_off_a_path_and_no_bit_outside_the_mask_is_ever_written(branches, random):
    names = iter(range(100))
    roots = [port(grown(branch, names)) for branch in [*branches, "sxm"]]
    for part in (part for root in roots for part in root.walk() if part.acs):
        part.acs, part.capability = random.getrandbits(16), random.getrandbits(7)
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(folder, roots)
        by_address = {part.address: part for part in machine.parts}
        gpus = [part for part in machine.parts if part.class_code == 0x0302]
        ends = [(by_address[pair.gpu.address], by_address[pair.nic.address]) for pair in machine.hardware().pairs]
        if any(part.ids[1] == L40S for part in gpus):
            ends += [(one, other) for one in gpus for other in gpus]
        on_path = {bridge for one, other in ends for bridge in above(one) ^ above(other) if bridge.acs is not None}
        expected = {part: bytearray(machine.config(part).read_bytes()) for part in machine.parts}
        for bridge in on_path:
            expected[bridge][0x14E] &= ~(0x1D & bridge.capability)

        converged(machine)
        assert {part: machine.config(part).read_bytes() for part in machine.parts} == expected
        machine.plug(roots)
        if on_path:
            assert run_boot_script(machine).returncode == 0
            assert {part: machine.config(part).read_bytes() for part in machine.parts} == expected


@pytest.mark.parametrize("driver", ["pci-stub", "pciback"])
def test_any_driver_that_holds_a_device_for_guests_keeps_acs_as_it_is(tmp_path, driver):
    held = port(drive())
    held.below["00.0"].links = {"driver": driver}
    result = judged(Machine(tmp_path, [*server(1), held]))
    assert (problems(result), result.changes) == ([("acs.policy", "advice", None)], [])
