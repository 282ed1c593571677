"""The windows and the .gitignore that `railwright init` writes."""

import subprocess

import pytest
import yaml
from typer.testing import CliRunner

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.windows.syntax import parse_windows
from railwright.cli import app

SATURDAY = {"cron": "0 2 * * SAT", "duration": "4h", "timezone": "Europe/Berlin"}
ONCE = {"start": "2027-03-01 22:00", "duration": "90m", "timezone": "UTC"}


def init(folder, *windows):
    options = [word for window in windows for word in ("--window", window)]
    return CliRunner().invoke(app, ["init", str(folder), *options], catch_exceptions=False).output


@pytest.mark.parametrize(
    ("windows", "written"),
    [
        ([], "always"),
        (["Always"], "always"),
        (["0 2 * * SAT 4h Europe/Berlin"], [SATURDAY]),
        (['{cron: "0 2 * * SAT", duration: 4h, timezone: Europe/Berlin}'], [SATURDAY]),
        ([" 0 2  * * SAT 4h Europe/Berlin", "2027-03-01 22:00 90m UTC"], [SATURDAY, ONCE]),
        (
            ["*/30 2 * * SAT#1,SUN#1 10m UTC"],
            [{"cron": "*/30 2 * * SAT#1,SUN#1", "duration": "10m", "timezone": "UTC"}],
        ),
        (["2027-03-01T22:00:00Z 90m UTC"], [{**ONCE, "start": "2027-03-01T22:00:00Z"}]),
        (["{start: 2027-03-01T22:00:00Z, duration: 90m}"], [{"start": "2027-03-01T22:00:00Z", "duration": "90m"}]),
    ],
)
def test_windows_are_written_as_a_rollout_reads_them(tmp_path, windows, written):
    said = init(tmp_path, *windows)
    settings = yaml.safe_load((tmp_path / "inventory/group_vars/all/settings.yml").read_text())
    assert settings["rollout_windows"] == written
    assert len(parse_windows(settings["rollout_windows"])) == max(1, len(windows))
    assert ("at any time" in said) == (written == "always")


@pytest.mark.parametrize(
    ("windows", "reason"),
    [
        (["0 2 * * SAT"], "'0 2 \\* \\* SAT 4h Europe/Berlin'"),
        (["0 2 * * SAT 4h"], "and a time zone"),
        ([""], "and a time zone"),
        (["0 25 * * SAT 4h UTC"], "not a cron line"),
        (["0 2 * * SAT 4 UTC"], "not a duration"),
        (["0 2 * * SAT 4h UTC", "0 2 * * SAT 4h Europe/Berln"], "Berln': 'Europe/Berln' is not .* mean Europe/Berlin"),
        (["2027-02-30 22:00 4h UTC"], "not a time"),
        (["{cron: '0 2 * * SAT', duration: 4h}"], "needs a time zone"),
        (["{cron: "], "not valid YAML"),
        (["always", "0 2 * * SAT 4h UTC"], "no other --window"),
    ],
)
def test_a_wrong_window_is_refused_before_anything_is_written(tmp_path, windows, reason):
    with pytest.raises(InputError, match=reason):
        init(tmp_path / "site", *windows)
    assert list(tmp_path.iterdir()) == []


def test_git_ignores_the_state_folder_and_no_file_that_init_wrote(tmp_path):
    init(tmp_path)
    (tmp_path / "inventory/.railwright").mkdir()
    (tmp_path / "inventory/.railwright/journal").touch()
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    listing = ["git", "ls-files", "--others", "--ignored", "--exclude-per-directory=.gitignore"]
    assert subprocess.check_output(listing, cwd=tmp_path, text=True) == "inventory/.railwright/journal\n"


@pytest.mark.parametrize(
    ("text", "reminded"), [(b"*.\xff\n", True), (b"# .railwright/\n", True), (b".railwright", False)]
)
def test_an_existing_gitignore_is_kept(tmp_path, text, reminded):
    (tmp_path / ".gitignore").write_bytes(text)
    assert (".gitignore is kept" in init(tmp_path)) == reminded
    assert ((tmp_path / ".gitignore").read_bytes(), (tmp_path / "site.yml").exists()) == (text, True)
