from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.summary import summary_lines
from tests.unit.reporting.reports import drift, finding, nodes


def test_the_table_then_the_findings_then_the_verdict():
    findings = [finding(host) for host in nodes(24)[1:]] + [finding("sm01", check="opensm.engine")]
    findings.append(finding("r01n01", "drift", subject="0000:17:01.0", expected="0x00", actual="0x1d"))
    assert summary_lines(drift(findings)) == [
        "Rack      acs      opensm",
        "(fabric)  -        ok",
        "r01       1 drift  -",
        "r[02-03]  ok       -",
        "",
        "DRIFT acs.effective",
        "  ACS is on.",
        "    r01n01: 0000:17:01.0",
        "      expected 0x00, actual 0x1d",
        "    Fix: railwright apply --limit r01n01 --tags acs",
        "",
        "1 problem on 1 of 25 nodes. railwright apply can fix it.",
    ]


def test_one_fault_on_a_thousand_nodes_with_sixteen_bridges_is_one_entry():
    findings = [finding(host, "drift", subject=f"bridge{n}") for host in nodes(1000) for n in range(16)]
    lines = summary_lines(drift(findings))
    assert len(lines) < 12
    assert "(1,000 hosts): bridge0, bridge1, bridge2, bridge3 and 12 more" in "\n".join(lines)


def test_each_host_keeps_its_own_subjects():
    lines = summary_lines(drift([finding("r01n01", "drift", subject="a"), finding("r01n02", "drift", subject="b")]))
    assert {"    r01n01: a", "    r01n02: b"} <= set(lines)


def test_entries_beyond_a_few_are_counted_with_their_hosts():
    lines = summary_lines(drift([finding(host, "fault", actual=host) for host in nodes(12)]))
    assert "  And 2 more on r02n[03-04]. --format html or json lists all." in lines
    assert lines.count("  ACS is on.") == lines.count("    Fix: railwright apply --tags acs") == 1


def test_the_worst_comes_first():
    lines = summary_lines(drift([finding("r01n01", status) for status in ("advice", "unknown", "drift", "fault")]))
    headings = [line.split()[0] for line in lines if line.endswith("acs.effective")]
    assert headings == ["FAULT", "DRIFT", "UNKNOWN", "ADVICE"]


def test_only_passes_and_advice_are_well():
    assert summary_lines(drift([finding("r01n01", "advice")]))[-1].startswith("All is well")
    assert not summary_lines(drift([finding("r01n01", "unknown")]))[-1].startswith("All is well")
    assert summary_lines(Report(kind="drift")) == ["Nothing was checked."]


def test_a_name_with_a_number_too_long_for_a_range_is_listed():
    name = "n" + "9" * 120
    assert name in "".join(summary_lines(drift([finding(name, "fault"), finding("r01n01", "fault")])))
