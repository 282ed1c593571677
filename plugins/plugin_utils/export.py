"""What `railwright export` needs of the inventory, and of the survey if there was one."""

from __future__ import annotations

from ansible.errors import AnsibleError

from ..module_utils.core.errors import InputError
from ..module_utils.core.secrets import is_credential
from ..module_utils.nccl.derive import derive_without_hardware
from ..module_utils.nccl.document import Document
from ..module_utils.nccl.formats import CONF
from ..module_utils.nccl.settings import parse_settings
from .bridge.task import Task
from .inventory.misspellings import misspellings
from .inventory.racks import rack_of
from .inventory.site import Site
from .rollout.settings import SCHEDULERS
from .subjects import nccl, topology
from .subjects.surveyed import facts_about
from .survey.cluster import Cluster, Member
from .survey.leaves import identity_of
from .survey.results import Survey, collect

# nccl_env may hold any variable, and a secret need not look like one.
_NETWORK_PREFIXES = ("NCCL_", "SHARP_", "UCX_")


def describe_cluster(task: Task, wanted: str) -> Cluster:
    """`wanted` is nccl, inventory, or after a survey, fabric."""
    chosen = set(task.play_hosts)
    nodes = [name for name in task.site.group("gpu_nodes") if name in chosen]
    if not nodes:
        raise InputError(f"No host of {task.site.group_name('gpu_nodes')} is among the hosts. Check -i and --limit.")
    if wanted != "fabric":  # A survey has warned already.
        for warning in misspellings({name for node in nodes for name in task.site.of(node).names()}).values():
            task.warn(warning)
    survey = collect(task, task.play_hosts) if wanted == "fabric" else Survey()
    try:
        members = {name: _member(task.site.of(name), survey, with_nccl=wanted == "nccl") for name in nodes}
        baseline = None if wanted == "nccl" else topology.options(task.site.fabric())["baseline_text"]
    except AnsibleError as error:
        raise InputError(f"A variable cannot be evaluated: {error.message} Find it with: railwright lint") from error
    dumps = (facts["dump"] for facts in facts_about("topology", survey.hosts).values() if "dump" in facts)
    return Cluster(members, baseline, next(dumps, None), _problems(survey))


def _member(site: Site, survey: Survey, with_nccl: bool) -> Member:
    scheduler = str(site.get("rollout_scheduler") or "none").strip().lower()
    if scheduler not in SCHEDULERS:
        raise InputError(f"{site.host}: rollout_scheduler is {scheduler!r}. Write one of {', '.join(SCHEDULERS)}.")
    declared = site.get("rollout_scheduler_name")
    name = None if declared is None else str(declared)
    facts = survey.hosts[site.host].facts.get("node", {}) if site.host in survey.hosts else {}
    return Member(rack_of(site), scheduler, name, identity_of(facts, name), _nccl(site) if with_nccl else {})


def _nccl(site: Site) -> dict[str, str | None]:
    model, _ = derive_without_hardware(parse_settings(nccl.options(site)), Document(None, CONF), ())
    return {
        name: entry.value if name.startswith(_NETWORK_PREFIXES) and not is_credential(name, entry.value) else None
        for name, entry in model.entries.items()
    }


def _problems(survey: Survey) -> list[str]:
    managers = {name for name, host in survey.hosts.items() if "subnet_managers" in host.groups}
    return [
        f"{finding.host}: {finding.message}" if finding.host else finding.message
        for finding in survey.findings
        if finding.status == "unknown"
        and (finding.check == "topology.discovery" or (finding.check.startswith("host.") and finding.host in managers))
    ]
