"""Hosts in a bad way. Each ends in a clear error or the right result, with the old file whole."""

import json

import pytest

from tests.lab.harness import railwright, run, running_lab

OLD = "NCCL_DEBUG=WARN\n"
IDENTITY = "stat -L -c '%U %a' /etc/nccl.conf; readlink /etc/nccl.conf; ls -A /var/site"


@pytest.fixture(scope="module")
def lab():
    with running_lab(racks=(3,), flavour="upstream", scheduler="none") as lab:
        yield lab


def test_a_full_disk_a_read_only_etc_and_a_symlink(lab):
    for host in ("r01n01", "r01n03"):
        lab.run(
            host, "mkdir /var/site && mount -t tmpfs -o size=8k site /var/site && ln -s /var/site/nccl /etc/nccl.conf"
        )
        lab.run(host, "cat >/var/site/nccl && chown admin /var/site/nccl && chmod 664 /var/site/nccl", stdin=OLD)
    lab.run("r01n01", "head -c 64k /dev/zero >/var/site/filler", check=False)
    lab.run("r01n02", "cat >/etc/nccl.conf && mount --bind /etc /etc && mount -o remount,bind,ro /etc", stdin=OLD)
    before = {host: lab.run(host, IDENTITY).stdout for host in ("r01n01", "r01n03")}

    output = run("ansible", "-i", lab.inventory, "gpu_nodes", "-m", "railwright.fabric.nccl", expect=2).stdout
    assert "Cannot write /etc/nccl.conf: No space left on device" in output
    assert "Cannot write /etc/nccl.conf: Read-only file system" in output
    assert [lab.run(host, "cat /etc/nccl.conf").stdout for host in ("r01n01", "r01n02")] == [OLD, OLD]
    written = lab.run("r01n03", "cat /var/site/nccl").stdout
    assert OLD in written
    assert "NCCL_IB_HCA==" in written
    assert {host: lab.run(host, IDENTITY).stdout for host in before} == before


def test_a_missing_tool_and_a_hung_host_are_unknown_and_the_rest_is_reported(lab):
    lab.run("sm01", 'mount --bind /dev/null "$(command -v ibnetdiscover)"')
    lab.inject("host-hung", "r01n01")
    document = json.loads(railwright(lab, "drift", "--format", "json", expect=3).stdout)
    unknown = {
        (each["check"], each["host"]): each["message"] for each in document["findings"] if each["status"] == "unknown"
    }
    assert "ibnetdiscover is not installed" in unknown["topology.discovery", None]
    assert "timed out" in unknown["host.reachable", "r01n01"]
    assert document["facts"]["hosts"]["r01n02"]["facts"]["node"]["gpus"] == 8
