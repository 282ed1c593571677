import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import Backup
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.saved import judge_declared
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.node import saved, saved_nccl
from ansible_collections.railwright.fabric.plugins.module_utils.node.keeping import kept
from tests.unit.node.machines import Machine, problems, server

FSTAB, ENV = "/etc/enroot/mounts.d/50-railwright-nccl.fstab", "/etc/enroot/environ.d/50-railwright-nccl.env"
LINE = "/etc/nccl.conf /etc/nccl.conf none x-create=file,bind,ro,nosuid,nodev,noexec,private,nofail,silent 0 -1"
SITES = "/scratch /scratch none x-create=dir,rbind 0 -1\n"
LACKING = ("nccl.configured", "drift", "nccl_enroot_mount")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path, server())


def judged(machine, **options):
    return kept(machine, "nccl", options, lambda given: assess(machine, parse_settings(given), machine.hardware(None)))


def write(machine, **options):
    machine.converge(lambda: judged(machine, **options))


def own_check(machine):
    options, findings = saved_nccl.for_own_check(machine, saved.load(machine, saved.path_of("nccl")))
    return problems(findings + assess(machine, parse_settings(options), machine.hardware(None)).findings)


def test_the_environment_file_works_and_is_advised_against(machine):
    write(machine, enroot_env=True)
    assert "\nNCCL_IB_HCA==mlx5_0,mlx5_1\n" in machine.read_text(ENV)
    advice = [("nccl.enroot", "advice", ENV)]
    assert problems(judged(machine, enroot_env=True)) == advice
    assert problems(judge_declared(parse_settings({"enroot_env": True}))[1]) == advice
    assert judge_declared(parse_settings({"enroot_mount": True}))[1] == []


def test_the_mount_is_written_judged_and_removed(machine):
    write(machine)
    assert problems(judged(machine, enroot_mount=True)) == [LACKING]
    write(machine, enroot_mount=True)
    text = machine.read_text(FSTAB)
    assert [line for line in text.splitlines() if not line.startswith("#")] == [LINE]
    assert problems(judged(machine, enroot_mount=True)) == []
    for edited in ("", text.replace(",ro,", ",rw,"), text.replace(LINE, f"#{LINE}"), f"{text}/opt/n /etc/nccl.conf\n"):
        machine.put(FSTAB, edited)
        assert problems(judged(machine, enroot_mount=True)) == [LACKING]
    write(machine, enroot_mount=True)
    write(machine)
    assert machine.read_text(FSTAB) is None


def test_the_sites_own_mounts_outlast_a_change_and_its_rollback(machine):
    path = "/etc/enroot/mounts.d/site.fstab"
    machine.put(path, SITES)
    write(machine, enroot_mount=path, exclusive=True)
    assert machine.read_text(path).endswith(f"{LINE}\n\n{SITES}")
    machine.put(path, f"{machine.read_text(path)}/data /data\n")
    Backup(machine, "test").restore()
    assert machine.read_text(path) == f"{SITES}/data /data\n"


@pytest.mark.parametrize(
    ("name", "line", "hides"),
    [
        ("90-site.fstab", "/opt/n /etc/nccl.conf none bind 0 -1", True),
        ("10-site.fstab", "/opt/n /etc/nccl.conf", True),
        ("10-site.fstab", "/opt/n /etc/nccl.conf none bind 0 -1", False),
        ("90-site.fstab", "/etc/nccl.conf /etc/nccl.conf", False),
        ("90-site.fstab", "#/opt/n /etc/nccl.conf", False),
        ("90-site.fstab.old", "/opt/n /etc/nccl.conf", False),
    ],
)
def test_a_later_mount_hides_the_file(machine, name, line, hides):
    write(machine, enroot_mount=True)
    machine.put(f"/etc/enroot/mounts.d/{name}", f"{line}\n")
    fault = ("nccl.enroot", "fault", f"/etc/enroot/mounts.d/{name}")
    assert problems(judged(machine, enroot_mount=True)) == [fault] * hides


def test_containers_move_from_the_environment_file_to_the_mount_in_one_stage(machine):
    write(machine, enroot_env=True, saved=True)
    before = machine.read_text(ENV)
    planned = judged(machine, enroot_mount=True, saved=True).changes
    write(machine, enroot_mount=True, saved=True, hold_fleet_wide=True)
    assert (machine.read_text(ENV), machine.read_text(FSTAB), own_check(machine)) == (before, None, [])
    assert judged(machine, enroot_mount=True, saved=True).changes == [each for each in planned if each.fleet_wide]
    write(machine, enroot_mount=True, saved=True)
    assert (machine.read_text(ENV), LINE in machine.read_text(FSTAB), own_check(machine)) == (None, True, [])


@pytest.mark.parametrize("path", [FSTAB, "/usr/local/etc/enroot/mounts.d/nccl.fstab"])
def test_the_nodes_own_check_expects_the_mount_that_was_rolled_out(machine, path):
    write(machine, enroot_mount=path, saved=True)
    write(machine, saved=True, hold_fleet_wide=True)
    assert own_check(machine) == []
    machine.remove(path)
    assert own_check(machine) == [LACKING]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"enroot_mount": "/etc/enroot/mounts.d/nccl.conf"}, r"\.fstab"),
        ({"enroot_mount": True, "profile": FSTAB}, "already written"),
    ],
)
def test_a_path_that_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        parse_settings(options)
