"""What a node's kernel does with ACS, known before a node is drained."""

from dataclasses import replace

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.acs import command_line
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout import gate
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.plan import identity
from tests.unit.node.machines import CONNECTX, GRACE, Machine, gpu, nic, port, problems, server, switch
from tests.unit.node.test_acs import Tray, converged, judged

LOCKDOWN = "/sys/kernel/security/lockdown"
RELEASE = "/proc/sys/kernel/osrelease"


def refusals(result):
    return [finding.message for finding in result.findings if "acs" in finding.blocks]


def in_groups(roots, shared):
    for number, root in enumerate(roots):
        for place, part in enumerate(root.walk()):
            part.links = {"iommu_group": str(number if shared else 100 * number + place)}
    return roots


def with_rdma_topo(machine, other_failure):
    def check(arguments):
        wrong_bits = not machine.changed_bridges() and any(part.acs == 0x1D for part in machine.parts)
        failures = ["ACS for cx_switch has incorrect values"] * wrong_bits + [other_failure]
        return 100, "".join(f"FAIL\t{failure}\n" for failure in failures)

    machine.programs["rdma_topo"] = check
    return machine


def passes_its_gate(machine):
    known = {identity(replace(each, host="n")) for each in judged(machine).findings if each.status != "ok"}
    converged(machine)
    after = [replace(each, host="n") for each in judged(machine).findings]
    return gate.judge("rack", {"n": {"acs"}}, gate.Evidence({"n": []}, after), known).passed


def test_an_inline_board_with_its_iommu_on_passes_its_gate(tmp_path):
    board = in_groups([port(switch(nic("mlx5_0"), switch(gpu(), ids=CONNECTX), ids=CONNECTX))], shared=False)
    machine = with_rdma_topo(Machine(tmp_path, board), "Kernel iommu_group for cx_nic and nvgpu are not equal 1 != 2")
    assert ("acs.iommu_group", "advice", None) in problems(judged(machine))
    assert passes_its_gate(machine)
    assert problems(judged(machine)) == [("acs.iommu_group", "advice", None)]


def test_another_failure_of_rdma_topo_shows_before_the_change(tmp_path):
    machine = Machine(tmp_path, [port(gpu(), ids=GRACE, acs=0), port(nic("mlx5_0"), ids=GRACE)])
    with_rdma_topo(machine, "ATS capability for cx_nic is available")
    assert ("acs.rdma_topo", "fault", None) in problems(judged(machine))


def test_lockdown_refuses_the_plan_unless_no_bit_has_to_change(tmp_path):
    machine = Machine(tmp_path, server())
    machine.put(LOCKDOWN, "none [integrity] confidentiality")
    assert ("lockdown" in refusals(judged(machine))[0], judged(machine).steps) == (True, [])
    assert [change.role for change in judged(machine).changes] == ["acs"], "or else no plan would meet the refusal"
    machine.put(LOCKDOWN, "[none] integrity confidentiality")
    converged(machine)
    machine.put(LOCKDOWN, "none [integrity] confidentiality")
    assert problems(judged(machine)) == []


@pytest.mark.parametrize(
    ("release", "files", "is_refused"),
    [
        ("5.15.0-130-generic", {}, True),
        ("6.8.0-51-generic", {"/boot/vmlinuz-6.8.0-52-generic": "", "/boot/vmlinuz-0-rescue-99.1": ""}, True),
        ("6.8.0-1021-nvidia", {"/proc/kallsyms": "0000000000000000 b config_acs_param\n"}, False),
        ("6.8.0-51-generic", {"/boot/vmlinuz-6.14.0-1008-nvidia": ""}, False),
        ("6.14.0-1008-nvidia", {}, False),
    ],
)
def test_a_kernel_without_the_option_is_refused_before_the_reboot(tmp_path, release, files, is_refused):
    tray = Tray(tmp_path)
    for path, text in {RELEASE: release, **files}.items():
        tray.put(path, text)
    result = judged(tray)
    assert (bool(refusals(result)), bool(result.steps)) == (is_refused, not is_refused)


def booted_with_patterns(tmp_path, roots):
    machine = Machine(tmp_path, roots)
    patterns = {part.address: "xx000x0" for part in machine.parts if part.acs and part.parent and not is_drive(part)}
    machine.put("/proc/cmdline", f"pci=config_acs={command_line.parameter(patterns)}")
    return machine


def is_drive(bridge):
    return all(part.class_code == 0x0108 for part in bridge.below.values())


@pytest.mark.parametrize("groups", ["none", "split"])
def test_patterns_that_the_kernel_did_not_apply_are_a_fault_that_no_run_hides(tmp_path, groups):
    machine = booted_with_patterns(tmp_path, server() if groups == "none" else in_groups(server(), shared=False))
    result = judged(machine, persistence="kernel")
    assert (("acs.boot", "fault", None) in problems(result), result.steps) == (True, [])


def test_bits_that_were_changed_since_the_boot_are_written_again(tmp_path):
    machine = booted_with_patterns(tmp_path, in_groups(server(), shared=True))
    converged(machine, persistence="kernel")
    assert problems(judged(machine, persistence="kernel")) == []
