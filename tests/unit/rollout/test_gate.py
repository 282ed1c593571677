from dataclasses import replace

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Change
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.gate import Evidence, judge
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.staleness import differences
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.plan import identity

ACS = Change("acs", "0000:17:01.0", "0x1d", "0x00")
COLLNET = Change("nccl", "NCCL_COLLNET_ENABLE", None, "1", fleet_wide=True)
STAGE = {"a": {"acs", "nccl"}, "b": {"acs", "nccl"}}


def finding(check, status, host="a"):
    return Finding(check, status, "Why.", host=host)


def verdict(*findings, changes=(), known=(), ignored=(), **reading):
    return judge(
        "rack", STAGE, Evidence({"a": changes}, findings, **reading), {identity(each) for each in known}, ignored
    )


def test_a_change_that_did_not_take_fails_its_host():
    assert verdict(changes=[ACS]).failed == {"a": "acs 0000:17:01.0 is 0x1d, not 0x00"}


def test_a_new_fault_fails_and_an_old_one_does_not():
    fault = finding("gpudirect.link", "fault")
    assert list(verdict(fault).failed) == ["a"]
    assert verdict(fault, known=[fault]).passed
    assert verdict(fault, ignored=["gpudirect.*"]).passed


def test_old_drift_fails_only_in_what_was_changed():
    ours, other = finding("acs.effective", "drift"), finding("gpudirect.peermem", "drift")
    assert list(verdict(ours, known=[ours]).failed) == ["a"]
    assert verdict(other, known=[other]).passed


def test_drift_is_not_new_where_nothing_could_be_read_before():
    assert verdict(finding("gpudirect.peermem", "drift"), known=[finding("gpudirect.peermem", "unknown")]).passed
    assert verdict(finding("acs.effective", "drift"), known=[finding("acs.effective", "unknown")]).failed


def test_drift_that_the_fleet_wide_stage_will_mend_passes():
    assert verdict(finding("nccl.configured", "drift"), changes=[COLLNET]).passed


def test_a_pending_reboot_neither_passes_nor_fails():
    result = verdict(finding("acs.effective", "drift"), changes=[replace(ACS, impact="reboot")])
    assert (result.passed, result.failed, result.awaiting_reboot) == (False, {}, ["a"])


@pytest.mark.parametrize("result", [verdict(finding("acs.effective", "unknown")), verdict(silent={"a": "Lost."})])
def test_unknown_is_no_pass(result):
    assert (result.passed, result.failed, list(result.unknown)) == (False, {}, ["a"])


def test_a_fault_of_no_one_host_fails_them_all():
    assert list(verdict(finding("validate.bandwidth", "fault", host=None)).failed) == ["a", "b"]


@pytest.mark.parametrize(
    ("pending", "begun", "expected"),
    [
        ([ACS], False, None),
        ([replace(ACS, before="0x11")], False, "0000:17:01.0 is now 0x11, but the plan saw 0x1d"),
        ([replace(ACS, before="0x11")], True, None),
        ([replace(ACS, after="0x01")], True, "should now become 0x01"),
        ([], False, "no longer needs"),
        ([], True, None),
        ([ACS, COLLNET], True, "NCCL_COLLNET_ENABLE is (none) and needs a change that the plan does not have"),
    ],
)
def test_a_stale_plan_names_the_field(pending, begun, expected):
    found = differences([ACS], pending, begun=begun)
    assert expected in found[0] if expected else found == []
