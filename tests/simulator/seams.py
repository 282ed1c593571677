"""Where the product meets the world, and what the simulator puts there."""

import contextlib
import functools
import importlib
import sys
from datetime import datetime

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from tests.simulator.playbook_run import MODULES, SimulatedModule

PLUGINS = "ansible_collections.railwright.fabric.plugins"
SIMULATED_MODULES = ("acs", "gpudirect", "nccl", "node_info", "restore", "fabric_lock", "scheduler_nodes")
SIMULATED_MODULES += ("site_checks_info", "backups")


@functools.cache
def _users(name):
    """The product's modules that have this global name."""
    for module in SIMULATED_MODULES:
        importlib.import_module(f"{MODULES}.{module}")
    ours = [module for key, module in sys.modules.items() if key.startswith((PLUGINS, "railwright."))]
    return [module for module in ours if name in vars(module) and ".lab" not in module.__name__]


@contextlib.contextmanager
def simulated(cluster):
    class Now(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.fromtimestamp(cluster.now, zone)

    def holder():
        return {"id": f"run{cluster.process}", "who": "an operator", "since": "then"}

    def remove(host, path, folders):
        host.remove(path)

    with pytest.MonkeyPatch.context() as patch:

        def everywhere(name, value, within=""):
            for module in _users(name):
                if any(part in module.__name__ for part in within.split("|")):
                    patch.setattr(module, name, value)

        everywhere("datetime", Now, ".rollout|.report|runner.jobs")
        everywhere("time", cluster.clock(), ".rollout|.bridge|.schedulers|runner.jobs|core.permit")
        everywhere("write_atomically", cluster.save, "plugin_utils")
        everywhere("exclusively", lambda path: contextlib.nullcontext())
        everywhere("_remove", remove, "core.steps")
        everywhere("new_holder", holder)
        everywhere("is_dead", lambda other: other["id"].startswith("run") and other["id"] != holder()["id"])
        everywhere("run_playbook", cluster.run_playbook)
        everywhere("progress", lambda verbose: contextlib.nullcontext(), "runner.jobs")
        everywhere("rehearse_survey", lambda survey: [], "cli.plan")
        everywhere("AnsibleModule", SimulatedModule, ".modules.")
        everywhere("VariablesModule", SimulatedModule, ".modules.")
        everywhere("DiscreetModule", SimulatedModule, ".modules.")
        everywhere("inventory_commit", lambda folder: None, "steps.opening")
        everywhere("_ROUNDS", 1, "planning.declared")
        everywhere("Host", lambda: SimulatedModule.host, ".modules.|node.converge|module_utils.reader")
        everywhere("Host", lambda: cluster.reached_as("localhost"), "rollout.connections")
        everywhere("read_hardware", lambda host, pairs: host.hardware, ".modules.")
        everywhere("survey", lambda host, options, deep: host.survey(options), "readers.node")
        everywhere("assess", lambda host, settings, hardware: host.assess_acs(settings.managed), "modules.acs")
        everywhere("assess", lambda host, settings, hardware: Assessment(), "modules.gpudirect")
        yield
