import errno
import os

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core import values
from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import Backup
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError, InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import converge
from ansible_collections.railwright.fabric.plugins.module_utils.core.steps import Symlink, WriteFile


@pytest.fixture
def host(tmp_path):
    (tmp_path / "etc").mkdir()
    return Host(tmp_path)


def etc(host):
    return {
        path: (os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes(), path.lstat().st_mode)
        for path in host.path("/etc").rglob("*")
    }


def test_a_write_goes_through_a_symlink_and_keeps_the_mode(host):
    host.write_text("/etc/real", "old", mode=0o640)
    host.path("/etc/link").symlink_to("real")
    host.write_text("/etc/link", "new")
    assert host.path("/etc/link").is_symlink()
    assert (host.read_text("/etc/real"), host.path("/etc/real").stat().st_mode & 0o777) == ("new", 0o640)


def test_a_full_disk_leaves_the_old_file_and_no_draft(host, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    host.write_text("/etc/file", "old")
    before = etc(host)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(HostError, match="Cannot write /etc/file: No space left"):
        host.write_text("/etc/file", "new")
    assert etc(host) == before


def test_what_is_not_a_regular_file_is_not_replaced(host):
    os.mkfifo(host.path("/etc/pipe"))
    with pytest.raises(HostError, match="not a regular file"):
        host.write_text("/etc/pipe", "text")
    assert host.path("/etc/pipe").is_fifo()


def test_a_program_that_is_missing_or_hangs_is_named(host):
    with pytest.raises(HostError, match="no-such-tool is not installed"):
        host.run(["no-such-tool"])
    with pytest.raises(HostError, match="sh gave no answer"):
        host.run(["sh", "-c", "sleep 60 & sleep 60"], timeout=0.1)


def test_a_backup_restores_byte_for_byte_and_keeps_what_it_overwrites(host):
    host.path("/etc/odd").write_bytes(b"caf\xe9\r\nno end of line")
    host.path("/etc/odd").chmod(0o600)
    host.path("/etc/dangling").symlink_to("absent")
    before = etc(host)
    backup = Backup(host, "one")
    backup.apply([WriteFile("/etc/odd", None), WriteFile("/etc/new/deep/file", "x"), WriteFile("/etc/dangling", "y")])
    backup.apply([WriteFile("/etc/odd", "again"), Symlink("/etc/wants/unit", "../new/deep/file")])
    host.write_text("/etc/odd", "an edit made since")
    backup.restore()
    assert etc(host) == before
    assert backup.undo_steps() == []
    assert "an edit made since" in host.read_text(Backup(host, "one.undone").path)


def test_a_damaged_backup_stops_a_change(host):
    backup = Backup(host, "one")
    host.write_text(backup.path, "{")
    with pytest.raises(HostError, match="is damaged"):
        backup.apply([WriteFile("/etc/file", "x")])
    assert (host.read_text(backup.path), etc(host)) == ("{", {})


def test_a_backup_id_is_no_path(host):
    with pytest.raises(InputError, match="not a plain name"):
        Backup(host, "../../etc/x")


def test_converging_writes_once_and_check_mode_never(host):
    def assess():
        return Assessment(steps=[] if host.read_text("/etc/file") == "x" else [WriteFile("/etc/file", "x")])

    assert converge(host, assess, check_mode=True)["diff"][0]["after"] == "x"
    assert etc(host) == {}
    assert [converge(host, assess, check_mode=False)["changed"] for _ in range(2)] == [True, False]


def test_a_change_that_does_not_hold_is_an_error(host):
    with pytest.raises(HostError, match="Still wrong after the change"):
        converge(host, lambda: Assessment(steps=[WriteFile("/etc/file", "x")]), check_mode=False)


@pytest.mark.parametrize(
    ("parse", "spellings", "meaning"),
    [
        (values.boolean, [False, "false", "no", "False", " OFF ", 0], False),
        (values.duration, ["90m", "1h30m", "1.5h", "1h 30min", "5400s"], 5400),
        (
            values.guid,
            [0x2C903000001AB, "0x0002C903000001AB", "0002:c903:0000:01ab", "00:02:c9:03:00:00:01:ab"],
            0x2C903000001AB,
        ),
        (values.listed(values.text), ["a,1", "a, 1", ["a", 1]], ("a", "1")),
    ],
)
def test_ini_and_yaml_spellings_mean_the_same(parse, spellings, meaning):
    assert {parse(spelling) for spelling in spellings} == {meaning}


@pytest.mark.parametrize(
    ("parse", "value"),
    [(values.boolean, "maybe"), (values.duration, 90), (values.guid, "12345"), (values.guid, True), (values.text, 1.5)],
)
def test_what_is_ambiguous_is_refused(parse, value):
    with pytest.raises(ValueError, match=str(value)):
        parse(value)


def test_natural_order():
    assert sorted(["A-10", "a-9", "2", "01"], key=values.natural_order) == ["01", "2", "a-9", "A-10"]


@pytest.mark.parametrize("line", ["m_key 0x5ec2e7", "HF_TOKEN=5ec2e7", "# export WANDB_API_KEY = 5ec2e7"])
def test_no_diff_shows_a_secret_whether_of_a_change_or_of_its_undoing(host, line):
    host.write_text("/etc/file", f"{line}\nNCCL_IB_PKEY=1\n")
    backup, step = Backup(host, "one"), WriteFile("/etc/file", f"{line}f\nNCCL_IB_PKEY=2\n")
    forth = step.diff(host)
    backup.apply([step])
    for diff in (forth, backup.undo_steps()[0].diff(host)):
        assert "5ec2e7" not in str(diff)
        assert "(new secret)" in diff["after"]
    assert "NCCL_IB_PKEY=2" in forth["after"]
