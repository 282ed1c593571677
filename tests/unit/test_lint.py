"""railwright lint: its judges on inventories in memory, and the command on files."""

import json
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.preflight import check_inventory
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site
from ansible_collections.railwright.fabric.plugins.plugin_utils.lint.run import lint
from tests.lab.harness import run
from tests.unit.inspection.both_ways import as_saved

ROOT = Path(__file__).parents[2]
GROUPS = {"gpu_nodes": ["n1", "n2", "n3"], "subnet_managers": ["sm1", "sm2"]}
SATURDAYS = {"cron": "0 2 * * SAT", "duration": "4h", "timezone": "UTC"}
SOUND = {"rollout_scheduler": "slurm", "rollout_windows": [SATURDAYS], "acs_policy": "auto"}


def site_with(everywhere=(), **by_host):
    inventory = {
        host: {"inventory_hostname": host, "group_names": [group], "groups": GROUPS, **SOUND}
        | ({"rack": "r01"} if group == "gpu_nodes" else {})
        | dict(everywhere)
        | by_host.get(host, {})
        for group, hosts in GROUPS.items()
        for host in hosts
    }
    return Site(inventory["n1"], inventory=inventory), list(inventory)


def problems(report):
    return {(finding.check, finding.status) for finding in report.findings if finding.status != "ok"}


def test_a_sound_inventory_passes_every_check():
    report = lint(*site_with({"opensm_routing_algorithm": "adaptive", "sharp_state": "enabled"}))
    assert (problems(report), report.exit_code) == (set(), 0)
    assert {"inventory.windows", "inventory.rack", "nccl.value", "opensm.alike"} <= {
        each.check for each in report.findings
    }


@pytest.mark.parametrize(
    ("variables", "check", "status", "words"),
    [
        ({"acs_policy": "atuo"}, "inventory.value", "fault", "Did you mean auto?"),
        ({"validate_tolerance": 10}, "inventory.value", "fault", "% sign"),
        ({"railwright_become": "sudo"}, "inventory.value", "fault", "neither true nor false"),
        ({"rollout_windows": [{"cron": "0 2 * * SAT", "duration": "4h"}]}, "inventory.value", "fault", "time zone"),
        ({"sharp_state": "enabled", "opensm_routing_algorithm": "minhop"}, "inventory.value", "fault", "SHARP"),
        ({"acs_polcy": "auto"}, "inventory.variable", "advice", "Did you mean acs_policy?"),
        ({"rack": None}, "inventory.rack", "fault", "needs the name of its rack"),
        ({"rollout_rack_order": ["r011"]}, "inventory.rack", "fault", "Did you mean r01?"),
        ({"rollout_canary": "n9"}, "inventory.rack", "fault", "not a GPU node"),
        (
            {"rollout_windows": [{**SATURDAYS, "duration": "5m"}]},
            "inventory.windows",
            "fault",
            "no window is that long",
        ),
        (
            {"rollout_windows": [{**SATURDAYS, "duration": "25m"}], "rollout_gate_benchmarks": True},
            "inventory.windows",
            "fault",
            "needs 30m",
        ),
        ({"opensm_options": {"max_op_vls": "banana"}}, "opensm.syntax", "fault", "not a number"),
        ({"opensm_options": {"max_op_vl": 2}}, "opensm.syntax", "advice", "Did you mean max_op_vls?"),
        ({"railwright_ib_switches": "leaves"}, "inventory.hosts", "advice", "does not exist"),
        ({"railwright_ib_switches": "gpu_nodez"}, "inventory.hosts", "fault", "Did you mean gpu_nodes"),
        ({"groups": {**GROUPS, "ib_switchs": []}}, "inventory.hosts", "fault", "ib_switchs looks like ib_switches"),
        ({"rollout_freezes": [SATURDAYS]}, "inventory.windows", "advice", "lies in a freeze"),
        (
            {"rollout_windows": {"start": "2001-01-01T00:00Z", "duration": "4h"}},
            "inventory.windows",
            "advice",
            "is over",
        ),
        ({"rollout_scheduler": None}, "inventory.contradiction", "advice", "rollout_scheduler is not"),
        ({"rollout_max_unavailable": 2}, "inventory.contradiction", "advice", "one rack has 3"),
        ({"rollout_override_reason": "Once"}, "inventory.contradiction", "advice", "every rollout"),
        ({"firmware_pinned": {"connectx7": "28.36.1010"}}, "inventory.contradiction", "fault", "can meet both"),
        (
            {"sharp_state": "disabled", "nccl_env": {"NCCL_COLLNET_ENABLE": 1}},
            "inventory.contradiction",
            "advice",
            "has SHARP off",
        ),
        ({"nccl_env": {"NCCL_IB_DISABLE": 1}}, "nccl.value", "fault", "turns InfiniBand off"),
        ({"nccl_env": {"NCCL_IB_DISABLE": 1}, "rollout_gate_ignore": "nccl.*"}, "nccl.value", "advice", "InfiniBand"),
        ({"nccl_env": {"NCCL_DEBGU": "WARN"}}, "nccl.variable", "advice", "Did you mean NCCL_DEBUG?"),
        (
            {
                "opensm_adaptive_routing": True,
                "opensm_adaptive_routing_service_levels": 1,
                "nccl_env": {"NCCL_IB_SL": 2},
            },
            "nccl.value",
            "fault",
            "service level",
        ),
    ],
)
def test_a_mistake_for_all_hosts_is_found_and_nothing_else(variables, check, status, words):
    report = lint(*site_with(variables))
    assert problems(report) == {(check, status)}
    assert any(words in finding.message for finding in report.findings)
    assert report.exit_code == (2 if status == "fault" else 0)


@pytest.mark.parametrize(
    ("by_host", "check", "status", "hosts"),
    [
        ({"n1": {"rack": 1}, "n2": {"rack": "01"}}, "inventory.rack", "fault", {None}),
        ({"n2": {"rollout_soak": "1h"}}, "inventory.value", "fault", {"n2"}),
        ({"sm1": {"acs_nvlink": "some"}, "n1": {"acs_nvlink": True}}, "inventory.value", "fault", {"sm1"}),
        ({"n3": {"rollout_windows": None}}, "inventory.windows", "advice", {"n3"}),
        ({"n1": {"opensm_qos": True}}, "inventory.variable", "advice", {"n1"}),
        ({"n3": {"nccl_env_host": {"NCCL_COLLNET_ENABLE": 1}}}, "nccl.agreement", "advice", {"n3"}),
        ({"sm1": {"opensm_shield": True}, "sm2": {"opensm_shield": "off"}}, "opensm.alike", "fault", {None}),
        ({"sm1": {"opensm_shield": True}}, "opensm.alike", "advice", {"sm2"}),
        (
            {"sm1": {"opensm_root_guids": ["0x1"]}, "sm2": {"opensm_root_guids": ["0x2"]}},
            "opensm.alike",
            "fault",
            {None},
        ),
        ({"sm1": {"sharp_pkey": 1}, "sm2": {"sharp_pkey": 2}}, "opensm.alike", "fault", {None}),
        (
            {"n3": {"rollout_windows": [{**SATURDAYS, "cron": "0 2 * * SUN"}]}},
            "inventory.windows",
            "fault",
            {"n1", "n2", "n3"},
        ),
    ],
)
def test_a_mistake_on_some_hosts_is_found_there(by_host, check, status, hosts):
    report = lint(*site_with(**by_host))
    assert problems(report) == {(check, status)}
    assert {finding.host for finding in report.findings if finding.status != "ok"} == hosts


def test_managers_may_differ_in_priority_and_spelling_but_not_in_a_key_which_is_never_shown():
    def managers(one, other):
        return lint(*site_with(sm1={"opensm_priority": 14, "opensm_options": one}, sm2={"opensm_options": other}))

    assert problems(managers({"lmc": 1, "guid": "0x1", "qos": True}, {"lmc": "0x1", "guid": "0x2", "qos": 1})) == set()
    report = managers({"sm_key": "0xc0ffee"}, {"sm_key": "0xdecade"})
    assert problems(report) == {("opensm.alike", "fault")}
    assert "c0ffee" not in str(report)


def test_managers_are_compared_with_those_outside_the_limit():
    site, _ = site_with(sm1={"opensm_routing_algorithm": "updn"}, sm2={"opensm_routing_algorithm": "ftree"})
    assert problems(lint(site, ["sm2"])) == {("opensm.alike", "fault")}


def test_a_nodes_variable_with_no_node_has_no_effect():
    site, _ = site_with({"groups": {"subnet_managers": ["sm1", "sm2"]}})
    assert problems(lint(site, ["sm1", "sm2"])) == {("inventory.variable", "advice")}


def test_what_a_playbook_refuses_is_an_error_in_the_same_words():
    site, hosts = site_with({"acs_policy": "manual", "opensm_timeout": 5}, n2={"rack": None})
    with pytest.raises(InputError) as refused:
        check_inventory(site, hosts)
    errors = {finding.message for finding in lint(site, hosts).findings if finding.status == "fault"}
    assert {problem.partition(": ")[2] for problem in refused.value.problems} == errors


def test_nccl_values_get_the_verdicts_of_a_file_that_holds_them(tmp_path):
    values = {"NCCL_IB_TIMEOUT": 40, "NCCL_NET": "Socket", "NCCL_DEBUG": "INFO", "NCCL_NET_BUFFER_SIZE": 4}
    saved = as_saved(tmp_path, "nccl-conf", "".join(f"{name}={value}\n" for name, value in values.items()), {})
    linted = lint(*site_with({"nccl_env": values})).findings
    of_file, of_inventory = (
        {(f.check, f.status, f.message) for f in each if f.status != "ok"} for each in (saved, linted)
    )
    assert (of_inventory, len(of_file)) == (of_file, 4)


def test_no_check_passes_beside_a_value_that_could_not_be_used():
    passed = {each.check for each in lint(*site_with({"nccl_env": "x"})).findings if each.status == "ok"}
    assert passed == {"inventory.hosts"}


@pytest.fixture
def inventory(tmp_path):
    """Its hosts' connection plugin does not exist, so any contact would fail."""
    (tmp_path / "site/group_vars").mkdir(parents=True)
    (tmp_path / "site/hosts.ini").write_text("[gpu_nodes]\nn[1:2] rack=r01\n[all:vars]\nansible_connection=none_such\n")
    (tmp_path / "site/group_vars/all.yml").write_text(yaml.safe_dump(SOUND))
    (tmp_path / "password").write_text("a password\n")
    return tmp_path / "site"


def linted(inventory, *options, expect):
    result = run("railwright", "lint", "-i", inventory, "--format", "json", *options, expect=expect)
    document = json.loads(result.stdout)
    jsonschema.validate(document, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert "s3cret" not in result.stdout + result.stderr
    return [each for each in document["findings"] if each["status"] != "ok"]


def vaulted(inventory, name, value):
    password = inventory.with_name("password")
    return run("ansible-vault", "encrypt_string", "--vault-password-file", password, "-n", name, value).stdout + "\n"


@pytest.mark.slow
def test_a_warning_is_an_error_only_with_strict_and_may_be_waived(inventory, tmp_path):
    assert linted(inventory, "--strict", expect=0) == []
    (inventory / "group_vars/gpu_nodes.yml").write_text("nccl_env: {NCCL_DEBUG: INFO, HF_TOKEN: s3cret}\n")
    assert {each["status"] for each in linted(inventory, expect=0)} == {"advice"}
    assert {each["status"] for each in linted(inventory, "--strict", expect=2)} == {"fault"}
    (tmp_path / "waivers.yml").write_text("- {check: nccl.value, reason: Wanted, expires: 2999-01-01}\n")
    linted(inventory, "--strict", "--waivers", tmp_path / "waivers.yml", expect=0)


@pytest.mark.slow
def test_every_format_shows_an_error(inventory, tmp_path):
    for name in ("lint.json", "lint.xml", "lint.html", "lint.prom"):
        result = run("railwright", "lint", "-i", inventory, "-e", "acs_policy=atuo", "-o", tmp_path / name, expect=2)
        assert "Did you mean auto?" in result.stdout
    assert "atuo" in ElementTree.parse(tmp_path / "lint.xml").find(".//failure").get("message")
    assert "atuo" in (tmp_path / "lint.html").read_text()
    assert 'railwright_exit_code{kind="lint"} 2' in (tmp_path / "lint.prom").read_text()
    run("railwright", "report", tmp_path / "lint.json", expect=2)


@pytest.mark.slow
def test_a_value_that_cannot_be_decrypted_or_evaluated_is_unknown_and_the_rest_is_judged(inventory):
    variables = inventory / "group_vars/gpu_nodes.yml"
    variables.write_text(
        "".join(vaulted(inventory, f"ansible_{name}", "s3cret") for name in ("become_pass", "password"))
    )
    assert linted(inventory, expect=0) == []
    variables.write_text(variables.read_text() + vaulted(inventory, "acs_nvlink", "yes"))
    assert {(each["status"], each["subject"]) for each in linted(inventory, expect=4)} == {("unknown", "acs_nvlink")}
    assert linted(inventory, "--vault-password-file", inventory.with_name("password"), expect=0) == []
    variables.write_text("acs_nvlink: '{{ nowhere }}'\nacs_persistence: never\nnccl_env: {A: '{{ 1 + }}'}\n")
    found = {(each["status"], each["subject"]) for each in linted(inventory, expect=2)}
    assert found == {("unknown", "acs_nvlink"), ("unknown", "nccl_env"), ("fault", "acs_persistence")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "code", "words"),
    [
        ("group_vars/gpu_nodes.yml", "nccl_env: {HF_TOKEN: s3cret\nacs_policy: auto\n", 2, "gpu_nodes.yml"),
        ("more.yml", "gpu_nodes: [hosts\n", 2, "more.yml"),
        ("hosts.ini", "[storage]\ns1\n", 2, "No host is in"),
        ("group_vars/gpu_nodes.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n", 4, "vault"),
        ("group_vars/gpu_nodes.yml", "acs_policy: auto\nacs_policy: audit\n", 0, "duplicate mapping key"),
        ("hosts.ini", "[gpu_nodes]\nn1\n[all:vars]\nfirmware_ufm_password: s3cret\n", 2, "Expected key=value"),
        ("hosts.ini", "[gpu_nodes]\nn1 ansible_password='s3cret\n", 2, "Error parsing host definition"),
        ("group_vars/gpu_nodes.yml", "firmware_ufm_password: !s3cret\n", 2, "gpu_nodes.yml"),
        ("more.yml", "gpu_nodes: {host: {n3: }}\n", 2, "Skipping unexpected key (host)"),
        ("group_vars/gpu_node.yml", "acs_policy: audit\n", 0, "Did you mean gpu_nodes?"),
        ("group_vars/all.yaml", "acs_policy: audit\n", 0, "it reads all.yml instead"),
    ],
)
def test_files_that_ansible_cannot_read_or_reads_in_part_never_pass(inventory, name, text, code, words):
    (inventory / name).write_text(text)
    (finding,) = linted(inventory, expect=code)
    assert words in finding["message"]


@pytest.mark.slow
def test_an_inventory_that_is_not_there_is_an_error(tmp_path):
    assert "missing" in linted(tmp_path / "missing", expect=2)[0]["message"]


@pytest.mark.slow
def test_the_example_has_no_error():
    assert {each["status"] for each in linted(ROOT / "inventories/example", expect=0)} <= {"advice"}
