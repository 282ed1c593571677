"""Plans and journals: what they answer, and that damage is refused with nothing overwritten."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Change
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.progress import Progress
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.folder import Store
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.journal import Journal, JournalEntry
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.plan import (
    HostPlan,
    Plan,
    Stage,
    read_plan,
)

PLAN = Plan(
    created="2027-01-01T00:00:00Z",
    hosts={"a": HostPlan("r1", [Change("acs", "0000:17:01.0", "0x1d", "0x00", enables=("sharp",))])},
    stages=[Stage("rack r1", "racks", ["a"])],
).seal()


def journal(*steps):
    entries = [
        JournalEntry(event=event, plan="p", scope="rack", hosts=list(hosts), backup_id="b1") for event, hosts in steps
    ]
    return Journal(id="00001-x", entries=[JournalEntry(event="started", plan="p"), *entries])


def test_a_plan_reads_back_whole(tmp_path):
    records.save(tmp_path / "plan.json", PLAN)
    assert read_plan(tmp_path / "plan.json") == PLAN


@given(st.data())
def test_a_plan_with_any_byte_changed_or_cut_is_refused(tmp_path, data):
    path = tmp_path / "plan.json"
    records.save(path, PLAN)
    text = path.read_bytes().strip()
    place = data.draw(st.integers(0, len(text) - 1))
    path.write_bytes(text[:place] + data.draw(st.sampled_from([b"", b"~" + text[place + 1 :]])))
    with pytest.raises(InputError, match="plan"):
        read_plan(path)


def test_a_plan_of_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "plan.json").write_text('{"kind": "plan", "schema": 2}')
    with pytest.raises(InputError, match="Upgrade Railwright"):
        read_plan(tmp_path / "plan.json")


@pytest.mark.parametrize("damage", ["", "[]", '{"schema": 1, "kind": "journal", "id": "00001-x", "entries": [{}]}'])
def test_a_damaged_journal_is_refused_and_left_as_it_is(tmp_path, damage):
    store = Store(tmp_path)
    store.record(journal(), JournalEntry(event="paused", plan="p"))
    path = tmp_path / "rollouts/00001-x/journal.json"
    path.write_text(damage)
    with pytest.raises(InputError, match="journal"):
        store.current()
    assert path.read_text() == damage


def test_rollouts_keep_their_order_whatever_the_clock_says(tmp_path):
    store = Store(tmp_path)
    store.record(Journal(id="00009-29990101T000000Z"), JournalEntry(event="finished", plan="p"))
    store.record(later := store.new_journal(), JournalEntry(event="started", plan="p"))
    assert store.current() == later


@pytest.mark.parametrize(
    ("steps", "drained", "unproved", "unfinished", "undoable"),
    [
        ([("draining", "ab")], "ab", "", "ab", ""),
        ([("draining", "a"), ("changing", "ab")], "a", "ab", "ab", "ab"),
        ([("draining", "a"), ("changing", "a"), ("passed", "a")], "a", "", "a", "a"),
        ([("draining", "a"), ("changing", "a"), ("passed", "a"), ("released", "a")], "", "", "", "a"),
        ([("draining", "a"), ("changing", "a"), ("canary passed", "a"), ("released", "a")], "", "", "a", "a"),
        ([("draining", "ab"), ("changing", "ab"), ("restored", "a"), ("held", "b")], "a", "b", "ab", "b"),
    ],
)
def test_a_journal_tells_what_an_interrupted_run_left(steps, drained, unproved, unfinished, undoable):
    left = Progress(journal(*steps))
    unjudged = [name for name, work in left.work("rack").items() if work.is_unjudged]
    answers = (left.drained, unjudged, left.unfinished("rack") | left.drained, left.changed("rack"))
    assert ["".join(sorted(hosts)) for hosts in answers] == [drained, unproved, unfinished, undoable]


def test_a_soak_or_a_hold_that_was_interrupted_is_not_forgotten():
    soaking = Progress(journal(("changing", "a"), ("soaking", "a"), ("passed", "a")))
    assert (soaking.of("a").work["rack"].state, soaking.of("a").work["rack"].plans, soaking.proofs) == (
        "soaking",
        ["p"],
        [],
    )
    soaked = Progress(journal(("changing", "a"), ("soaking", "a"), ("passed", "a"), ("soaked", "a")))
    assert (soaked.unfinished("rack"), [proof.host for proof in soaked.proofs]) == (set(), ["a"])
    holding = journal(("draining", "ab"), ("changing", "ab"), ("holding", "b"), ("restored", "ab"))
    assert list(Progress(holding).holds_due) == ["b"]


@pytest.mark.parametrize("wanted", ["00001-x", "00001", "1"])
def test_a_rollout_is_found_by_its_number(tmp_path, wanted):
    store = Store(tmp_path)
    store.record(first := journal(), JournalEntry(event="finished", plan="p"))
    store.record(Journal(id="00010-x"), JournalEntry(event="finished", plan="p"))
    assert store.find(wanted) == first
    with pytest.raises(InputError, match=r"no rollout 0001x .* The last are 00001-x, 00010-x"):
        store.find("0001x")


def test_an_interrupted_rollback_comes_before_a_later_rollout(tmp_path):
    store = Store(tmp_path)
    store.record(undoing := journal(("rolling back", ""), ("draining", "a")), JournalEntry(event="paused", plan="p"))
    store.record(store.new_journal(), JournalEntry(event="finished", plan="p"))
    assert store.current() == undoing
