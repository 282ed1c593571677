import shutil

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import Backup
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_settings
from tests.unit.node.machines import Machine, drive, gpu, nic, port, problems, server, switch

MARKER = "/sys/module/nvidia_peermem/version"
FILE = "/lib/modules/6.8.0/updates/dkms/nvidia-peermem.ko.zst"


def judged(machine, **options):
    return assess(machine, parse_settings(options), machine.hardware())


def with_dma_buf(machine, kernel="6.8.0-51-generic"):
    machine.put("/proc/sys/kernel/osrelease", kernel)
    machine.put("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.124.06")
    return machine


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path, server(1))

    def modprobe(arguments):
        if arguments[0] == "-r":
            shutil.rmtree(machine.path(MARKER).parent)
        elif not arguments[0].startswith("--show-"):
            machine.put(MARKER, "570.124.06")
        return 0, f"insmod {FILE}\n"

    machine.programs["modprobe"] = modprobe
    machine.put(FILE, "ELF")
    return machine


def test_peer_memory_is_loaded_now_and_at_boot_and_can_be_undone(machine):
    before = problems(judged(machine))
    assert before == [("gpudirect.peer_memory", "drift", None), ("gpudirect.peer_memory_boot", "drift", None)]
    assert problems(audit := judged(machine, peermem="audit")) == before
    assert not audit.changes
    machine.converge(lambda: judged(machine))
    assert problems(judged(machine)) == []
    Backup(machine, "test").restore()
    assert problems(judged(machine)) == before


def test_a_listing_of_the_sites_own_counts(machine):
    machine.put(MARKER, "570.124.06")
    machine.put("/usr/lib/modules-load.d/gpu.conf", "nvidia-peermem\n")
    assert problems(judged(machine)) == []
    machine.put("/etc/modules-load.d/gpu.conf", "# nvidia-peermem\n")
    assert problems(judged(machine)) == [("gpudirect.peer_memory_boot", "drift", None)]


def test_dma_buf_makes_the_module_needless_on_a_new_enough_kernel(machine):
    assert problems(judged(with_dma_buf(machine))) == []
    assert judged(machine, peermem="required").steps
    assert judged(with_dma_buf(machine, "5.4.0")).steps


@pytest.mark.parametrize("trouble", ["not installed", "no marks", "no driver"])
def test_peer_memory_that_cannot_be_fixed_is_a_fault(machine, trouble):
    if trouble == "not installed":
        machine.programs["modprobe"] = lambda arguments: (1, "")
    elif trouble == "no marks":
        machine.put("/sys/module/nvidia_peermem/initstate", "live")
    else:
        machine.remove("/sys/module/nvidia/version")
    result = judged(machine)
    assert (problems(result), result.steps) == ([("gpudirect.peer_memory", "fault", None)], [])


@pytest.mark.parametrize(
    ("part", "files", "slot", "status"),
    [
        ("gpu", {"current_link_width": 8}, {}, "fault"),
        ("gpu", {"current_link_speed": "2.5 GT/s PCIe"}, {}, None),
        ("gpu", {"current_link_speed": "Unknown"}, {}, "unknown"),
        ("nic", {"current_link_speed": "16.0 GT/s PCIe"}, {}, "fault"),
        ("nic", {"current_link_width": 8}, {"max_link_width": 8}, "advice"),
        ("switch", {"current_link_width": 4}, {}, "fault"),
        ("switch", {"current_link_width": ""}, {}, "unknown"),
    ],
)
def test_pcie_links(tmp_path, part, files, slot, status):
    parts = {"gpu": gpu(), "nic": nic("mlx5_0")}
    parts["switch"] = switch(*parts.values())
    parts[part].files = files
    parts["switch"].below["01.0"].files = slot
    found = problems(judged(with_dma_buf(Machine(tmp_path, [port(parts["switch"])]))))
    assert found == ([("gpudirect.pcie_link", status, parts[part].address)] if status else [])


@pytest.mark.parametrize(
    ("second", "options", "subjects"),
    [
        (nic("b", state="1: DOWN", rate=10), {}, ["b:1"]),
        (nic("b", state="2: INIT"), {}, ["b:1"]),
        (nic("b", rate=200), {}, ["b:1"]),
        (nic("b"), {"rate": "800"}, ["a:1", "b:1"]),
        (nic(None), {}, ["0000:19:00.0"]),
    ],
)
def test_ports(tmp_path, second, options, subjects):
    machine = with_dma_buf(Machine(tmp_path, [port(switch(gpu(), nic("a"))), port(switch(gpu(), second))]))
    assert problems(judged(machine, **options)) == [("gpudirect.port", "fault", subject) for subject in subjects]


@pytest.mark.parametrize(
    ("limit", "minimum", "status"),
    [("unlimited", None, "ok"), ("8388608", None, "fault"), ("8388608", 8, "ok"), ("", None, "unknown")],
)
def test_the_limit_of_the_running_slurmd_is_judged(machine, limit, minimum, status):
    machine.programs["slurmd"] = None
    machine.put("/run/slurmd.pid", "7")
    machine.put("/etc/slurm/slurm.conf", "PropagateResourceLimits=NONE\n")
    machine.put("/proc/7/comm", "bash\n")
    machine.put("/proc/42/comm", "slurmd\n")
    machine.put("/proc/42/limits", f"Max locked memory         {limit}   {limit}   bytes\n")
    findings = judged(machine, memlock_minimum=minimum).findings
    assert [finding.status for finding in findings if finding.check == "gpudirect.memlock"] == [status]


def test_a_node_without_gpus_of_its_own(tmp_path):
    machine = Machine(tmp_path, [port(drive())])
    assert problems(judged(machine)) == [("gpudirect.affinity", "fault", None)]
    machine.plug([port(gpu(links={"driver": "vfio-pci"}))])
    assert problems(judged(machine)) == [("gpudirect.peer_memory", "advice", None)]


@pytest.mark.parametrize(("layer", "found"), [("Ethernet", []), ("InfiniBand", [("gpudirect.port", "fault", "b:1")])])
def test_the_ethernet_half_of_an_infiniband_card_is_no_rail(tmp_path, layer, found):
    card = (nic("a"), nic("b", layer=layer, state="1: DOWN"))
    machine = with_dma_buf(Machine(tmp_path, [port(switch(gpu(), card))]))
    machine.put("/sys/class/infiniband/b/ports/1/counters/link_downed", "1")
    assert problems(judged(machine)) == found


@pytest.mark.parametrize(
    ("shown", "loads"),
    [
        (f"insmod {FILE} ", True),
        ("install modprobe nvidia ; modprobe -i nvidia-current-peermem $CMDLINE_OPTS ", True),
        ("", False),
        ("install /bin/false ", False),
        ("insmod /gone/nvidia-peermem.ko ", False),
    ],
)
def test_modprobe_says_whether_a_listed_module_loads_at_boot(machine, shown, loads):
    machine.put(MARKER, "570.124.06")
    machine.put("/etc/modules-load.d/gpu.conf", "nvidia-peermem\n")
    machine.programs["modprobe"] = lambda arguments: (0, shown)
    assert problems(judged(machine)) == [("gpudirect.peer_memory_boot", "fault", None)] * (not loads)


REGISTER, PAGES = "ib_register_peer_memory_client", "nvidia_p2p_get_pages"


@pytest.mark.parametrize(
    ("wanted", "offered", "status"),
    [
        ({REGISTER: 1, PAGES: 2}, {REGISTER: 1, PAGES: 2}, "drift"),
        ({REGISTER: 1, PAGES: 2}, {REGISTER: 7, PAGES: 2}, "fault"),
        ({REGISTER: 1, PAGES: 2}, {PAGES: 2}, "fault"),
        ({"module_layout": 3}, {}, "fault"),
        ({REGISTER: 1, PAGES: 2}, {REGISTER: 0, PAGES: 4}, "drift"),
    ],
)
def test_a_module_that_the_kernel_would_refuse_is_not_planned(machine, wanted, offered, status):
    def modprobe(arguments):
        symbols = {"--show-modversions": wanted, "--show-exports": offered}.get(arguments[0])
        if symbols is None:
            return 0, f"insmod /ib_core.ko\ninsmod {FILE}\n"
        return 0, "".join(f"0x{crc:08x}\t{name}\n" for name, crc in symbols.items())

    machine.put("/ib_core.ko", "ELF")
    machine.programs["modprobe"] = modprobe
    result = judged(machine)
    assert (problems(result)[0], bool(result.steps)) == (("gpudirect.peer_memory", status, None), status == "drift")


def test_under_ofed_the_module_is_loaded_again_after_its_service(machine):
    machine.converge(lambda: judged(machine))
    machine.put("/usr/lib/systemd/system/openibd.service", "[Service]\nExecStart=/etc/init.d/openibd start\n")
    assert problems(judged(machine)) == [("gpudirect.peer_memory_boot", "drift", "openibd.service")]
    machine.converge(lambda: judged(machine))
    assert problems(judged(machine)) == []
    machine.put("/etc/systemd/system/openibd.service.d/z.conf", "[Service]\nExecStartPost=\n")
    assert problems(judged(machine)) == [("gpudirect.peer_memory_boot", "fault", "openibd.service")]
