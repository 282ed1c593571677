"""Faults that the rollout once had, put back one at a time to show that the simulator finds each by itself."""

import contextlib
from dataclasses import replace

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core import permit, steps
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge import run_state
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout import backups
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.context import Stop
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning import (
    canaries,
    failover,
    fresh,
    guards,
    undoing,
)
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.steps import (
    accounting,
    closing,
    draining,
    judging,
    opening,
    releasing,
    table,
)
from tests.simulator import stories
from tests.simulator.rules import BrokenRule


def _around(patch, owner, name, wrapper):
    """Replace a function by `wrapper(original, *arguments)`."""
    original = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments, **more: wrapper(original, *arguments, **more))


def passed_hosts_get_a_backup_that_is_never_made(patch):
    def with_drained(original, rollout, plan):
        now = original(rollout, plan)
        passed = {name for name, work in rollout.progress.work("fleet").items() if work.state == "passed"}
        again = dict.fromkeys(passed & rollout.progress.drained & set(plan.hosts), frozenset())
        return replace(now, awaiting_gate={**now.awaiting_gate, "fleet": {**now.awaiting_gate["fleet"], **again}})

    def unopened(original, rollout):
        original(rollout)
        for host, order in rollout.state.orders.items():
            if rollout.progress.of(host).work["fleet"].state == "passed" and rollout.stage.scope == "fleet":
                order.new_backup_names = []

    _around(patch, fresh, "circumstances", with_drained)
    _around(patch, draining, "order_backups", unopened)


def a_change_has_no_time_limit(patch):
    _around(patch, run_state, "_order", lambda original, *given: {**original(*given), "timeout": 0})


def a_late_write_lands(patch):
    patch.setattr(permit.Permit, "require", lambda self, host: None)
    patch.setattr(permit.Permit, "require_time", lambda self: None)


def a_resumed_soak_takes_a_new_fault_for_an_old_one(patch):
    def known(original, rollout):
        return set(rollout.plan.known_findings) if rollout.stage.phase == "soak" else original(rollout)

    _around(patch, judging, "_known_findings", known)


def a_soak_resumes_by_draining_its_rack(patch):
    def as_a_rack(original, rollout, plan):
        now = original(rollout, plan)
        again = {**now.awaiting_gate["rack"], **dict.fromkeys(now.soaking, frozenset())}
        return replace(now, soaking=[], awaiting_gate={**now.awaiting_gate, "rack": again})

    def has_work(rollout, stage, nodes):
        changes = (rollout.plan.changes(host, stage.scope) for host in stage.hosts)
        return rollout.is_undoing or stage.scope == "fabric" or any(changes)

    _around(patch, fresh, "circumstances", as_a_rack)
    patch.setattr(guards, "needs_window", has_work)
    patch.setattr(draining, "needs_window", has_work)


def one_pass_stands_for_every_later_value(patch):
    _around(patch, canaries.Canaries, "choose", lambda choose, self, nodes: [] if self.proven else choose(self, nodes))


def a_subnet_managers_lost_backup_goes_unnoticed(patch):
    def of_nodes_only(original, rollout, host, *more):
        return original(rollout, host, *more) if host in rollout.gpu_nodes else None

    _around(patch, backups, "lost_backup", of_nodes_only)


def a_lost_backup_stops_the_whole_rollback(patch):
    patch.setattr(undoing, "_are_too_many", lambda rollout, lost: bool(lost))


def a_partial_rollback_is_called_undone(patch):
    def headline(original, rollout):
        return f"Rollout {rollout.journal.id} is undone." if "partly" in original(rollout) else original(rollout)

    _around(patch, closing, "_headline", headline)


def a_rollback_puts_back_whole_files(patch):
    patch.setattr(steps.RevertFile, "text_over", lambda self, now: self.text)


def a_node_is_resumed_whatever_the_others_have(patch):
    patch.setattr(releasing, "_disagreeing", lambda rollout, due: set())


def only_this_state_folders_nodes_are_named(patch):
    def own_only(original, rollout):
        original(rollout)
        left = rollout.state.left_nodes
        rollout.state.left_nodes = {host: left[host] for host in left if left[host].rollout in rollout.store.ids()}

    patch.setitem(table.AT_THE_END, "account", lambda rollout: own_only(accounting.account, rollout))


def any_machine_is_taken_for_the_host(patch):
    patch.setattr(opening, "require_identities", lambda rollout, survey: None)


def the_fabric_is_not_looked_at_between_stages(patch):
    patch.setitem(table.UNTIL_STOPPED, "watch_master", lambda rollout: None)


def a_plan_does_not_foresee_a_failback(patch):
    patch.setattr(failover, "with_failover", lambda survey, changes, places_sharp: changes)


def a_full_state_folder_is_a_refusal(patch):
    def refuse(original, rollout, error):
        original(rollout, Stop("refused", str(error)) if isinstance(error, InputError) else error)

    _around(patch, table, "_stop", refuse)


FAULTS = {
    fault.__name__: fault
    for fault in (
        passed_hosts_get_a_backup_that_is_never_made,
        a_change_has_no_time_limit,
        a_late_write_lands,
        a_resumed_soak_takes_a_new_fault_for_an_old_one,
        a_soak_resumes_by_draining_its_rack,
        one_pass_stands_for_every_later_value,
        a_subnet_managers_lost_backup_goes_unnoticed,
        a_lost_backup_stops_the_whole_rollback,
        a_partial_rollback_is_called_undone,
        a_rollback_puts_back_whole_files,
        a_node_is_resumed_whatever_the_others_have,
        only_this_state_folders_nodes_are_named,
        any_machine_is_taken_for_the_host,
        the_fabric_is_not_looked_at_between_stages,
        a_plan_does_not_foresee_a_failback,
        a_full_state_folder_is_a_refusal,
    )
}


@contextlib.contextmanager
def put_back(name):
    with pytest.MonkeyPatch.context() as patch:
        FAULTS[name](patch)
        yield


def first_seed_to_fail(name, seeds):
    with put_back(name):
        for seed in seeds:
            try:
                stories.sequence(seed)
            except BrokenRule as broken:
                return f"rule {broken.number}, at seed {seed}"
    return None
