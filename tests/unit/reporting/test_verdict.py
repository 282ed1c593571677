"""The last line of a report, and the commands that it offers."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import APPLY_FABRIC
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.fixes import limited_commands
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.verdict import verdict
from tests.unit.reporting.reports import drift, finding, nodes

ACS = "railwright apply --tags acs"
BRIDGES = [finding(host, "drift", subject=f"bridge{number}") for host in nodes(6) for number in range(16)]
OTHERS = [finding("r01n01", "drift", check) for check in ("acs.boot", "gpudirect.peer_memory", "nccl.configured")]
SLOW_LINK = finding("leaf03", "fault", "topology.link_rate", fix="Reseat the cable.")


def of_eight_nodes(*findings):
    hosts = [*nodes(8), "sm01", "sm02"]
    report = drift([*(finding(host, check="host.reachable") for host in hosts), *findings], hosts)
    for name in ("sm01", "sm02"):
        report.facts["inventory"][name]["groups"] = ["subnet_managers"]
    return verdict(report)


@pytest.mark.parametrize(
    ("findings", "said"),
    [
        ([*BRIDGES, *OTHERS], "4 problems on 6 of 8 nodes. railwright apply can fix all 4."),
        ([SLOW_LINK], "1 problem on the fabric."),
        (
            [*BRIDGES, SLOW_LINK, finding("sm02", "drift", "opensm.config", fix=APPLY_FABRIC)],
            "3 problems on 6 of 8 nodes, 1 of 2 subnet managers and the fabric. railwright apply can fix 2 of them.",
        ),
        ([*BRIDGES, finding("r01n08", "fault")], "1 problem on 7 of 8 nodes."),
        ([finding("sm01", "drift", "ufm.engine", fix="Set it in UFM.")], "1 problem on 1 of 2 subnet managers."),
        ([finding("r01n01", "unknown")], "The result of 1 check is unknown on 1 of 8 nodes."),
        (
            [*BRIDGES, finding("r01n08", "unknown", "node.readable", blocks=("acs",))],
            "1 problem on 6 of 8 nodes. railwright apply can fix it, but node.readable may block it."
            " The result of 1 check is unknown on 1 of 8 nodes.",
        ),
        (
            [
                finding("r01n01", "drift", "nccl.configured", subject="NCCL_IB_DISABLE"),
                finding("r01n01", "fault", "nccl.value", subject="NCCL_IB_DISABLE"),
            ],
            "2 problems on 1 of 8 nodes. railwright apply can fix 1 of them, but nccl.value may block it.",
        ),
        ([finding(host, "advice") for host in nodes(8)], "All is well: 2 checks on 10 hosts, with advice from 1."),
    ],
)
def test_problems_are_counted_and_not_findings(findings, said):
    assert of_eight_nodes(*findings) == said


def test_a_report_of_files_has_no_nodes_to_count():
    assert verdict(Report(kind="inspect", findings=[finding(None, "fault")])) == "1 problem."


def test_a_command_names_its_nodes_while_they_are_few():
    assert limited_commands(BRIDGES[:32]) == {ACS: "railwright apply --limit r01n01,r01n02 --tags acs"}
    assert limited_commands([finding(host, "drift") for host in nodes(9)]) == {}


def test_subnet_managers_are_never_singled_out():
    assert limited_commands([finding("sm02", "drift", "opensm.config", fix=APPLY_FABRIC)]) == {}


def test_a_setting_that_all_nodes_must_share_is_fixed_on_all():
    assert limited_commands([finding("r01n01", "drift", "nccl.configured", subject="NCCL_ALGO")]) == {}


def test_a_hosts_name_stays_one_word_of_the_command():
    assert limited_commands([finding("a; reboot", "drift")])[ACS] == "railwright apply --limit 'a; reboot' --tags acs"
