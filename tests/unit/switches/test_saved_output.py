"""`inspect` on what switches and UFM print."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import ExitCode
from railwright.inspection.kind import Saved
from railwright.inspection.kinds.switches import KINDS

CLI, UFM = KINDS
DIRECTOR = """\
core1 [standalone: master] > show asic-version
---------------------------------------------------
Module             Device              Version
---------------------------------------------------
S01                QTM                 27.2014.2428

L01                QTM                 27.2008.2500
lines 1-5
L02                QTM                 27.2014.2428
core1 [standalone: master] >
admin@leaf07:~$ nv show platform firmware ASIC
                 operational                applied
---------------  -------------------------  -------
actual-firmware  35.2014.1482
"""


def judge(kind, text, **variables):
    assert kind.recognise(text.splitlines()) == 2
    return kind.judge(Saved("saved.txt", lambda: iter(text.splitlines()), text.encode, variables))


def test_a_session_on_several_switches_and_boards():
    report = judge(CLI, DIRECTOR)
    assert [(chip["switch"], chip.get("subject")) for chip in report.facts["switch_firmware"]] == [
        *(("core1", board) for board in ("S01", "L01", "L02")),
        ("leaf07", None),
    ]
    found = {(f.check, f.host, f.subject) for f in report.findings if f.status != "ok"}
    assert found == {("firmware.switch_minimum", "core1", "L01"), ("firmware.switch_mixed", "core1", "L01")}


def test_a_cut_off_row_is_never_a_pass():
    table = "Module Device Version\nMGMT QTM2 31.2014.2084"
    assert judge(CLI, table).exit_code == ExitCode.OK
    for end in range(table.index("MGMT") + 4, len(table)):
        assert judge(CLI, table[:end]).exit_code == ExitCode.UNKNOWN, table[:end]
    with pytest.raises(InputError, match="no switch firmware"):
        judge(CLI, table.splitlines()[0])


def test_a_board_that_gives_words_for_a_version_is_unknown_and_hides_no_other():
    report = judge(CLI, DIRECTOR.replace("27.2014.2428", "Not responding", 1))
    found = {(f.status, f.subject) for f in report.findings if f.status in ("unknown", "fault")}
    assert found == {("unknown", "S01"), ("fault", "L01")}


@pytest.mark.parametrize("prompt", ["L01 [standalone: master] > exit", "L01 (config) # exit", "L01 >"])
def test_the_prompt_of_a_switch_that_is_named_like_a_board_is_no_row(prompt):
    assert judge(CLI, f"Module Device Version\nMGMT QTM2 31.2014.2084\n{prompt}").exit_code == ExitCode.OK


def test_real_output(samples):
    asic = judge(CLI, (samples / "sm/mlnx-os-show-asic-version.txt").read_text())
    assert (asic.facts["switch_firmware"][0]["version"], asic.exit_code) == ("15.2007.0900", ExitCode.FOUND)
    for name, release in (("mlnx-os-show-version.txt", "3.9.0606"), ("onyx-json-show-version.json", "3.8.2306")):
        report = judge(CLI, (samples / "sm" / name).read_text())
        assert (report.facts["release"], report.exit_code) == (release, ExitCode.UNKNOWN)


def test_replies_of_ufm():
    settings = json.dumps({"routing_engine_active": "minhop", "m_key": "0x5ec2e7"})
    report = judge(UFM, f"[root@ufm ~]# curl ...\n{settings}[root@ufm ~]# ", opensm_routing_algorithm="adaptive")
    assert (report.facts, report.exit_code) == ({"engine": "minhop"}, ExitCode.FOUND)
    assert "5ec2e7" not in repr(report)
    systems = json.dumps(
        [{"guid": "1", "type": "Switch", "system_name": "leaf01", "fw_version": "31.2014.2084"}], indent=1
    )
    assert judge(UFM, systems).exit_code == ExitCode.OK
    with pytest.raises(InputError, match="not complete, valid JSON"):
        judge(UFM, systems[:-1])


@given(st.lists(st.sampled_from(DIRECTOR.splitlines()) | st.text(max_size=30)))
def test_any_mixture_of_lines_gives_only_versions_that_are_there(lines):
    text = "\n".join(["Product name: MLNX-OS", "Product release: 3.9.0606", *lines])
    report = judge(CLI, text)
    assert all(chip["version"] in text for chip in report.facts["switch_firmware"])
    assert report.facts["switch_firmware"] or report.exit_code == ExitCode.UNKNOWN


@given(st.from_regex(r"(27|31|35)\.20[0-9]{2}\.[0-9]{4}", fullmatch=True), st.text(" \t", min_size=1, max_size=9))
def test_any_spacing_gives_the_version(version, gap):
    report = judge(CLI, f"Module{gap}Device{gap}Version\n{gap}MGMT{gap}QTM2{gap}{version}{gap}")
    assert report.facts["switch_firmware"] == [{"switch": None, "version": version}]
