"""`railwright inspect` on OpenSM's, ibdiagnet's and SHARP's files."""

import pytest

from railwright.inspection.judging import inspect_files
from tests.unit.opensm.manager_host import logged

STAGES = "-I- Stage   Warnings   Errors   Comment\n-I- Routing   0   {}\n"


def inspected(tmp_path, content, **variables):
    path = tmp_path / "saved"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return inspect_files([str(path)], None, variables)


@pytest.mark.parametrize(
    ("name", "kind", "exit_code", "facts"),
    [
        ("opensm-nvidia-fasrc.conf", "opensm-conf", 0, 342),
        ("opensm-upstream-3.3.23-defaults.conf", "opensm-conf", 0, 160),
        ("opensm-5.21-ar_updn.log", "opensm-log", 0, {"engine": "ar_updn"}),
        ("opensm-5.21-ar_ftree.log", "opensm-log", 0, {"engine": "ar_ftree"}),
        ("ibdiagnet-routing-summary.txt", "ibdiagnet", 0, {"switches": 3, "adaptive_switches": 3}),
        ("sharp_hello-pass.txt", "sharp", 0, {"passed": True}),
        ("sharp_am-fatal-lines.txt", "sharp", 3, {"passed": False}),
        ("sharp-client-no-resource.txt", "sharp", 3, {"passed": False}),
    ],
)
def test_real_samples(samples, name, kind, exit_code, facts):
    report = inspect_files([str(samples / "sm" / name)], None, {})
    assert (report.kind, report.exit_code) == (kind, exit_code)
    assert len(report.facts["effective"]) == facts if kind == "opensm-conf" else facts.items() <= report.facts.items()


@pytest.mark.parametrize(
    ("content", "effective", "said"),
    [
        ("routing_algorithm 6\nadaptive_routing 2\n", {}, "The real key is routing_engine"),
        ("# tuned\rqos TRUE\r", {}, "bare CR"),
        ("log_prefix x\rm_key 0xfeed\r", {"log_prefix": "x ..."}, "bare CR"),
        ("qos true\n", {"qos": "FALSE"}, "only the word TRUE"),
        ("sm_priority 99\n", {"sm_priority": "0"}, "not from 0 to 15"),
        ("sweep_interval 5\nsweep_interval abc\n", {"sweep_interval": "5"}, "not a number"),
        ("routing_engine=ftree\n", {}, "with a space"),
        ("ROUTING_ENGINE ftree\n", {}, "Did you mean routing_engine"),
        ("routing_engine = ftree\n", {"routing_engine": "= ftree"}, "no engine '='"),
        ("\ufeffqos TRUE\nlmc 0\n", {"lmc": "0"}, "byte-order mark"),
        ("qos TRUE\n".encode("utf-16"), {}, "UTF-16"),
        ("m_key 0xfeed\nsm_key=0xfeed\n", {"m_key": "(secret)"}, "keeps the default key"),
    ],
)
def test_a_file_that_opensm_would_misread_is_a_finding(tmp_path, content, effective, said):
    report = inspected(tmp_path, content)
    assert (report.exit_code, report.facts["effective"]) == (3, effective)
    assert said in str(report.findings)
    assert "feed" not in str(report)


def test_a_file_is_held_against_given_variables(tmp_path):
    text = 'routing_engine "updn" # quoted\r\n'
    assert inspected(tmp_path, text, opensm_routing_algorithm="updn").exit_code == 0
    assert inspected(tmp_path, text, opensm_routing_algorithm=6).exit_code == 3


@pytest.mark.parametrize(
    ("lines", "engine", "exit_code"),
    [
        (
            ["cannot find or setup routing engine 'ar_updn'", "minhop tables configured on all switches", "SUBNET UP"],
            "minhop",
            3,
        ),
        (["ERR AB24: a root is missing", "ftree tables configured on all switches", "SUBNET UP"], "ftree", 0),
        (["ERR AA02: cannot parse root guids file", "updn tables configured on all switches", "SUBNET UP"], "updn", 3),
        (["No routing engine able to successfully configure  switch tables"], None, 3),
        (["ftree tables configured on all switches"], "ftree", 4),
        (["Entering MASTER state"], None, 4),
        (["Entering STANDBY state"], None, 0),
    ],
)
def test_a_log_gives_the_engine_that_ran(tmp_path, lines, engine, exit_code):
    report = inspected(tmp_path, logged("OpenSM 3.3.23", *lines))
    assert (report.facts["engine"], report.exit_code) == (engine, exit_code)


@pytest.mark.parametrize(
    ("adaptive", "stages", "exit_code"),
    [(9, STAGES.format(0), 0), (8, STAGES.format(0), 3), (9, STAGES.format(2), 3), (9, "", 4)],
)
def test_ibdiagnet_must_count_every_switch_and_no_error(tmp_path, adaptive, stages, exit_code):
    text = f"IB Switches   : 9\nAdaptive Routing is enabled on {adaptive} switches\n{stages}"
    assert inspected(tmp_path, text).exit_code == exit_code
