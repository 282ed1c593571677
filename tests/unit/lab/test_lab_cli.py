import pytest
from typer.testing import CliRunner

from railwright.lab import checkout
from railwright.lab.cli import app
from railwright.lab.errors import LabError
from railwright.lab.runtime.privileges import check_inotify


def lab(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["up", "--flavour", "mellanox"], "nvidia, upstream"),
        (["up", "--platform", "h100,vm"], "each of the 3 racks"),
        (["up", "--racks", "18x70"], "--light"),
        (["break", "acs"], "Did you mean acs-on?"),
        (["break", "acs-on"], "railwright lab up"),
        (["mend", "acs-on"], "A rollout fixes acs-on"),
        (["reboot", "r01n01"], "railwright lab up"),
        (["ssh", "r01n01"], "railwright lab up"),
    ],
)
def test_bad_requests_exit_2_and_make_nothing(tmp_path, arguments, message):
    result = lab(*arguments, "--dir", tmp_path / "lab")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in result.output


def test_a_folder_that_is_not_a_lab_is_never_touched(tmp_path):
    (tmp_path / "inventory").mkdir()
    (tmp_path / "inventory/hosts").write_text("mine")
    assert "already has inventory" in lab("up", "--dir", tmp_path).output
    assert "no lab" in lab("down", "--dir", tmp_path).output
    assert (tmp_path / "inventory/hosts").read_text() == "mine"


def test_a_folder_that_others_use_is_not_made_private(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "notes.txt").touch()
    assert "holds other files" in lab("up", "--dir", tmp_path).output
    assert tmp_path.stat().st_mode & 0o777 == 0o755


def test_down_keeps_what_the_user_put_beside_a_lab(tmp_path):
    for name in (".railwright-lab", "ssh_config", "notes.txt"):
        (tmp_path / name).touch()
    assert lab("down", "--dir", tmp_path).exit_code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_lab_too_large_for_the_inotify_limit_names_the_setting(tmp_path):
    (tmp_path / "limit").write_text("128\n")
    check_inotify(11, tmp_path / "limit")
    with pytest.raises(LabError, match="max_user_instances=434"):
        check_inotify(67, tmp_path / "limit")


def test_faults_are_listed_without_a_lab():
    listed = {line.split()[0] for line in lab("faults").output.splitlines() if line}
    assert {"acs-on", "nccl-edited", "old-hca-firmware", "cut-cable", "master-sm-killed", "host-unreachable"} <= listed


def test_only_the_linked_lab_unlinks_the_checkout(tmp_path, monkeypatch):
    monkeypatch.setattr(checkout, "INVENTORY", tmp_path)
    assert not checkout.link_inventory(tmp_path / "one")
    (tmp_path / "README.md").touch()
    assert checkout.link_inventory(tmp_path / "one")
    checkout.unlink_inventory(tmp_path / "another")
    assert (tmp_path / "hosts.yml").readlink() == tmp_path / "one/hosts.yml"
    checkout.unlink_inventory(tmp_path / "one")
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]
