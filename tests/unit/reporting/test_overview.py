"""A drift report's state and coverage, and the inventory against the fabric and the scheduler."""

import copy

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.rollout.schedulers import slurm_gpu_nodes
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.summary import summary_lines
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.whole import matched, with_overview
from railwright.reporting.document import surveyed
from railwright.reporting.merging import merge
from tests.unit.reporting.reports import drift, finding

NODES = ["r01n01", "r01n02", "r01n03"]
ALL_ON = {"engine": "ar_updn", "adaptive_routing": True, "sharp": True, "gpudirect": True}


def guids(node):
    return [f"0x{NODES.index(node) + 1:014x}{rail:02x}" for rail in range(4)]


def cluster(rename=str, described=True):
    """The facts of a tuned cluster, by the inventory's names."""
    leaves = [
        {
            "leaf": f"leaf{rail}",
            "ports": {str(port): guids(node)[rail] for port, node in enumerate(NODES)},
            "hosts": {str(port): node for port, node in enumerate(NODES) if described},
            "untold": [],
            "lone": [],
        }
        for rail in range(4)
    ]
    facts = {
        rename(node): {
            "node": {
                "gpudirect": True,
                "ipoib_up": True,
                "port_guids": guids(node),
                "rails": [{"device": "a", "port_guid": "0x1"}] * 4,
            },
            "nccl": {"features": dict.fromkeys(("adaptive_routing", "sharp", "gpudirect"), True)},
        }
        for node in NODES
    }
    facts["sm01"] = {
        "opensm": {"state": "master", "engine": "ar_updn", "routes_adaptively": True},
        "sharp": {"in_opensm": True, "serves": True},
        "topology": {"partial": False, "hca_ports": leaves},
    }
    return facts


def report_of(facts, hosts=None, inventory=None, findings=(), **more):
    hosts, inventory = hosts or list(facts), inventory or list(facts)
    report = drift([*map(finding, hosts), *findings], hosts, inventory, facts=facts)
    for places in (report.facts["hosts"], report.facts["inventory"]):
        places.get("sm01", {})["groups"] = ["subnet_managers"]
    report.facts.update(more)
    places = surveyed(report), surveyed(report, "inventory")
    return with_overview(matched(report, *places), *places)


def unlisted(report):
    return {(each.host, each.status) for each in report.findings if each.check == "host.listed" and each.status != "ok"}


def test_the_report_opens_with_the_state_and_what_was_read():
    report = report_of(cluster())
    assert report.facts["state"] == ALL_ON
    assert report.facts["coverage"] == {"hosts_read": [*NODES, "sm01"], "hosts_not_read": [], "fabric_read": True}
    assert summary_lines(report)[:6] == [
        "Routing engine:   ar_updn",
        "Adaptive routing: on",
        "SHARP:            on",
        "GPUDirect RDMA:   on",
        "",
        "Read 4 of 4 hosts, and the fabric.",
    ]


@pytest.mark.parametrize(
    ("host", "subject", "facts", "state"),
    [
        ("sm01", "opensm", {"engine": "minhop", "routes_adaptively": False}, ("minhop", False, False, True)),
        ("sm01", "opensm", {"engine": None, "routes_adaptively": None}, (None, None, None, True)),
        ("sm01", "opensm", {"state": "standby"}, (None, None, None, True)),
        ("sm01", "adaptive_switches", {"enabled": 11, "of": 12}, ("ar_updn", False, True, True)),
        ("sm01", "adaptive_switches", {"enabled": None, "of": 12}, ("ar_updn", None, True, True)),
        ("sm01", "sharp", {"serves": False}, ("ar_updn", True, False, True)),
        ("sm01", "sharp", {"members": ["0x2"]}, ("ar_updn", True, False, True)),
        ("r01n02", "node", {"gpudirect": False}, ("ar_updn", True, True, False)),
        ("r01n02", "node", {"ipoib_up": False}, ("ar_updn", True, False, True)),
        ("r01n02", "nccl", {"features": {}}, ("ar_updn", None, None, None)),
    ],
)
def test_a_feature_is_on_only_if_all_that_it_needs_was_seen(host, subject, facts, state):
    changed = cluster()
    changed[host].setdefault(subject, {}).update(facts)
    assert tuple(report_of(changed).facts["state"].values()) == state


@pytest.mark.parametrize("is_pending", [False, True])
def test_sharp_needs_no_ipoib_once_it_runs_over_ucx(is_pending):
    changed = cluster()
    changed["r01n02"]["node"]["ipoib_up"] = False
    changed["sm01"]["sharp"].update(needs_ipoib=False, pending=is_pending)
    assert report_of(changed).facts["state"]["sharp"] is not is_pending


def test_a_silent_node_leaves_the_state_unknown():
    report = report_of({**cluster(), "r01n02": {}})
    assert (report.facts["state"]["gpudirect"], report.facts["coverage"]["hosts_not_read"]) == (None, ["r01n02"])
    assert "Could not read r01n02." in summary_lines(report)


def test_a_limited_run_says_what_it_left_out_and_shows_no_fabric():
    alike = Finding("nccl.agreement", "ok", "Alike.", fleet=True)
    report = report_of(cluster(), NODES[:2], findings=[alike])
    text = "\n".join(summary_lines(report))
    assert (report.exit_code, report.facts["state"]) == (0, {**dict.fromkeys(ALL_ON), "gpudirect": True})
    assert "Read 2 of 4 hosts. The fabric was not read.\nLeft out r01n03,sm01." in text
    assert text.endswith("Not read: 2 hosts and the fabric.")
    assert "(fabric)" not in text


@pytest.mark.parametrize("rename", [str, "{}-bmc".format])
def test_a_node_that_only_the_fabric_knows_is_unknown_until_it_is_declared_foreign(rename):
    facts = cluster(rename)
    assert unlisted(report_of(facts)) == set()
    assert unlisted(report_of({**facts, rename("r01n01"): {}})) == set()
    del facts[rename("r01n03")]
    assert unlisted(report_of(facts)) == {("r01n03", "unknown")}
    assert unlisted(report_of(facts, foreign_nodes=["r01n[03-09]"])) == set()
    assert unlisted(report_of(facts, [rename("r01n01"), "sm01"])) == set()


def test_adapters_without_a_name_count_too():
    facts = cluster(described=False)
    assert unlisted(report_of(facts)) == set()
    del facts["r01n03"]
    assert unlisted(report_of(facts)) == {(None, "unknown")}
    assert unlisted(report_of(facts, foreign_nodes=guids("r01n03"))) == set()


def test_an_inventory_for_the_fabric_alone_stays_fine():
    assert report_of({"sm01": cluster()["sm01"]}).exit_code == 4
    report = report_of({"sm01": cluster()["sm01"]}, is_fabric_only=True)
    assert (report.exit_code, unlisted(report)) == (0, {(node, "advice") for node in NODES})


def test_a_cut_cable_is_blamed_on_the_inventorys_host():
    cut = Finding("topology.baseline", "fault", "A cable is gone.", host="r01n02")
    report = report_of(cluster("{}-bmc".format), findings=[cut])
    assert [(each.host, each.rack) for each in report.findings if each.status != "ok"] == [("r01n02-bmc", "r01")]


def test_slices_with_inventories_of_their_own_are_settled_at_the_merge(monkeypatch):
    monkeypatch.setattr("railwright.reporting.merging.judge_fleet", lambda hosts: [])
    facts, parts = cluster(), {"a": ["r01n01", "sm01"], "b": ["r01n02"], "c": ["r01n03"]}
    others = {name: {node: node for node in NODES if node not in hosts} for name, hosts in parts.items()}
    slices = {
        name: report_of(copy.deepcopy(facts), hosts, hosts, unlisted_in_scheduler=others[name])
        for name, hosts in parts.items()
    }
    whole = merge(slices)
    assert (whole.exit_code, whole.facts["state"]) == (0, ALL_ON)
    del slices["c"]
    short = merge(slices)
    assert (short.exit_code, unlisted(short)) == (4, {("r01n03", "unknown")})
    assert {each.subject for each in short.findings if each.check == "host.listed"} == {"fabric", "scheduler"}


def test_slurms_gpu_nodes_are_those_with_the_resource():
    shown = {"a": "gpu:8", "b": "(null)", "c": "nic:1,gpu:h100:8(S:0-1)", "d": "gpumem:80", "e": "gpu:8 State=FUTURE"}
    assert slurm_gpu_nodes("".join(f"NodeName={name} Gres={gres} State=IDLE\n" for name, gres in shown.items())) == {
        "a",
        "c",
    }
