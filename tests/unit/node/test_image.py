"""Roots that do not last, and what `railwright image` puts into them."""

import json
import subprocess
import sys
from collections import defaultdict

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.health import files
from ansible_collections.railwright.fabric.plugins.module_utils.health.apply import apply_image
from ansible_collections.railwright.fabric.plugins.module_utils.health.check import check_node
from ansible_collections.railwright.fabric.plugins.module_utils.node import image, saved
from ansible_collections.railwright.fabric.plugins.module_utils.node.keeping import kept
from ansible_collections.railwright.fabric.plugins.module_utils.node.root import why_from_image
from ansible_collections.railwright.fabric.plugins.module_utils.node.survey import survey
from ansible_collections.railwright.fabric.plugins.plugin_utils.image import write_image
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects import health
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.declared import subject_options
from tests.unit.node.machines import Machine, problems, server

DISK = "20 1 259:2 / / rw - ext4 /dev/nvme0n1p2 rw\n"
MEMORY = "21 20 0:30 / /run rw - tmpfs tmpfs rw\n"


@pytest.mark.parametrize(
    ("mounts", "is_image"),
    [
        (DISK + MEMORY, False),
        ("1 1 0:2 / / rw - rootfs rootfs rw\n", True),
        ("20 1 0:21 / / rw shared:1 - tmpfs tmpfs rw,mode=755\n", True),
        ("20 1 0:21 / / rw - overlay overlay rw,lowerdir=/run/l,upperdir=/run/u,workdir=/run/w\n" + MEMORY, True),
        ("20 1 0:21 / / rw - overlay overlay rw,lowerdir=/ro,upperdir=/rw/u,workdir=/rw/w\n" + MEMORY, True),
        (DISK + "22 20 0:31 / /etc rw - tmpfs tmpfs rw\n", True),
        (DISK + "22 20 0:31 / /etcetera rw - tmpfs tmpfs rw\n", False),
    ],
)
def test_a_root_in_memory_is_found(tmp_path, mounts, is_image):
    host = Host(tmp_path)
    host.write_text("/proc/self/mountinfo", mounts)
    assert bool(why_from_image(host)) == is_image
    assert (bool(why_from_image(host, True)), why_from_image(host, False)) == (True, None)


def site(common=(), **own):
    nodes = ("n1", "n2")
    groups = {"gpu_nodes": list(nodes), "all": list(nodes)}
    inventory = {
        name: {"inventory_hostname": name, "groups": groups, "acs_policy": "auto", **dict(common), **own.get(name, {})}
        for name in nodes
    }
    return Site(inventory["n1"], inventory=inventory)


def write(root, of=None):
    return write_image(of or site(), ["n1", "n2"], root)


def test_only_settings_applied_at_this_boot_prove_the_next(tmp_path):
    write(tmp_path)
    host, declared = Host(tmp_path), subject_options("acs", site())
    assert image.judge_image(host, "acs", declared, "a sign").status == "fault"
    applied = {role: image.digest_of(options) for role, options in saved.load(host, image.SETTINGS).items()}
    host.write_text(image.APPLIED, saved.document(applied))
    assert image.judge_image(host, "acs", declared, "a sign").status == "ok"
    assert image.judge_image(host, "acs", {**declared, "persistence": "kernel"}, "a sign").status == "fault"


def test_no_secret_goes_into_an_image(tmp_path):
    secrets = {
        "nccl_env": {"NCCL_SITE_TOKEN": "hunter2-a"},
        "health_state": "enabled",
        "health_drain": True,
        "rollout_scheduler": "slurm",
        "rollout_scheduler_env": {"SLURM_JWT": "hunter2-b", "SLURM_CONF": "/cm/slurm.conf"},
    }
    notes = write(tmp_path, site(secrets))["notes"]
    texts = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file() and not path.is_symlink())
    assert "hunter2" not in texts
    assert "/cm/slurm.conf" in texts
    assert any("hold a secret" in note for note in notes)


def test_what_cannot_be_an_image_is_refused_before_anything_is_written(tmp_path):
    root, outside = tmp_path / "image", tmp_path / "outside"
    root.mkdir()
    outside.mkdir()
    with pytest.raises(InputError, match="n1 and n2 differ in acs_policy"):
        write(root, site(n2={"acs_policy": "audit"}))
    with pytest.raises(InputError, match="health_state is disabled"):
        write(root, site({"health_state": "disabled"}))
    with pytest.raises(InputError, match="is no folder"):
        write(root / "missing")
    (root / "etc").symlink_to(outside)
    with pytest.raises(InputError, match="leads out of it"):
        write(root)
    assert ([path.name for path in root.iterdir()], list(outside.iterdir())) == (["etc"], [])


def test_an_older_program_is_replaced(tmp_path):
    Host(tmp_path).write_text(files.sources_path("old"), "{}")
    write(tmp_path)
    assert len(list(tmp_path.glob("usr/local/lib/railwright/sources-*"))) == 1


def test_the_program_has_every_file_that_it_imports(tmp_path):
    (sources,) = (text for path, text in health.program("/usr/bin/python3").items() if path != files.PROGRAM)
    for name, text in json.loads(sources).items():
        Host(tmp_path).write_text(f"/program/{name}", text)
    code = "import program.health.command, program.health.apply, program.health.drain"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=tmp_path, check=True)


def booted(root, of):
    write(root, of)
    machine = Machine(root, server())
    machine.put("/usr/bin/python3", "")
    machine.path("/usr/bin/python3").chmod(0o755)
    machine.programs = defaultdict(lambda: lambda arguments: (0, ""), systemctl=systemctl)
    apply_image(machine)
    return machine


def systemctl(arguments):
    return 0, "starting" if "is-system-running" in arguments else "ActiveState=active"


def test_a_node_whose_image_could_not_set_it_finds_the_fault_and_no_mere_unknown(tmp_path):
    machine = booted(tmp_path, site({"health_root": "image", "acs_persistence": "kernel"}))
    assert "acs.effective" in {each.check for each in check_node(machine).findings if each.status == "drift"}


def test_an_image_that_lacks_a_declared_secret_does_not_pass(tmp_path):
    declared = site({"health_root": "image", "nccl_env": {"NCCL_SITE_TOKEN": "hunter2"}})
    options, machine = subject_options("nccl", declared), booted(tmp_path, declared)
    lacking = ("nccl.configured", "drift", "NCCL_SITE_TOKEN")
    assert image.judge_image(machine, "nccl", options, "a sign").status == "fault"
    assert lacking in problems(check_node(machine).findings)
    machine.put("/etc/nccl.conf", "NCCL_SITE_TOKEN=hunter2\n")
    apply_image(machine)
    assert image.judge_image(machine, "nccl", options, "a sign").status == "ok"
    assert lacking not in problems(check_node(machine).findings)


def test_drift_and_an_admission_see_missing_hardware_as_the_nodes_own_check_does(tmp_path):
    declared = site({"health_root": "image", "health_state": "enabled", "health_gpus": 3})
    machine, lost = booted(tmp_path, declared), ("health.hardware", "fault", "gpus")
    assert lost in problems(check_node(machine).findings)
    assert lost in problems(survey(machine, {"health": subject_options("health", declared)}))


def test_an_image_that_still_sets_what_is_no_longer_declared_is_a_fault(tmp_path):
    def statuses():
        audit = {"policy": "audit", "from_image": True}
        return [each.status for each in kept(Host(tmp_path), "acs", audit, lambda _: Assessment()).findings]

    assert statuses() == []
    write(tmp_path)
    assert statuses() == ["fault"]
