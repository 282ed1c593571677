"""What can go wrong around a rollout, and how an operator clears it."""

from tests.simulator.hosts import NCCL_CONF, STATE
from tests.simulator.managers import LOADED, OPENSM_CONF
from tests.simulator.slurm import NOT_RESPONDING

OWN_EDITS = (("NCCL_IB_HCA", "=mlx5_1"), ("NCCL_IB_ADAPTIVE_ROUTING", "0"), ("NCCL_COLLNET_ENABLE", "0"))
DECLARATIONS = (
    {"nccl_env": {"NCCL_IB_TIMEOUT": 18}},
    {"nccl_env": {"NCCL_IB_TIMEOUT": 19, "NCCL_PROTO": "Simple"}},
    {"nccl_env": {"NCCL_CROSS_NIC": 1}},
    {"nccl_env": {}},
    {"sharp_state": "off"},
    {"sharp_state": "enabled"},
    {"opensm_routing_algorithm": "ar_ftree"},
    {"opensm_options": {"sweep_interval": 20}},
    {"acs_policy": "audit"},
    {"acs_policy": "auto"},
)


def _node(cluster, dice):
    """Mostly one that has been changed and has yet to pass."""
    return cluster.nodes[dice.choice([*cluster.nodes, *list(cluster.rules.ledger.probation) * 4])]


def _host(cluster, dice):
    """Mostly one of the stage in hand, where trouble matters most."""
    return cluster.hosts[dice.choice([*cluster.hosts, *cluster.rules.stage, *cluster.rules.stage])]


def kill(cluster, dice):
    cluster.kill()


def host_lost(cluster, dice):
    host = _host(cluster, dice)
    host.link = "lost"
    if host.name in cluster.nodes and dice.random() < 0.5:
        cluster.slurm.nodes[host.name].reason = cluster.slurm.nodes[host.name].reason or NOT_RESPONDING


def host_hung(cluster, dice):
    _host(cluster, dice).link = "hung"


def hosts_back(cluster, dice):
    for host in cluster.hosts.values():
        cluster.wake(host)


def reimaged(cluster, dice):
    node = _node(cluster, dice)
    node.image()
    cluster.rules.forgetful.add(node.name)
    cluster.rules.disturbed(node)


def backups_deleted(cluster, dice):
    host = _host(cluster, dice)
    host.forget(f"{STATE}/backups")
    cluster.rules.forgetful.add(host.name)
    cluster.rules.unread.add(host.name)


def new_fault(cluster, dice):
    node = _node(cluster, dice)
    if not node.has_fault:
        node.has_fault = True
        cluster.rules.disturbed(node, harms=True)


def unknown(cluster, dice):
    _node(cluster, dice).is_unreadable = True


def write_fails(cluster, dice):
    setattr(_node(cluster, dice), dice.choice(["is_stuck", "read_only"]), True)


def window_closes(cluster, dice):
    cluster.close_window()


def hand_edit(cluster, dice):
    """An edit between a stage's last look and its write, seconds later, is not tried on the stage's own keys."""
    host = _host(cluster, dice)
    is_own = dice.random() < 0.5 and host.name not in cluster.rules.stage
    if host.name in cluster.nodes:
        key, value = dice.choice(OWN_EDITS) if is_own else ("NCCL_DEBUG", "WARN")
        path, setting = NCCL_CONF, f"{NCCL_CONF}: {key}"
    else:
        key, value = ("routing_engine", "updn") if is_own else ("max_wire_smps", "8")
        path, setting = OPENSM_CONF, key
    if host.settings().get(setting) != value:
        host.edit(path, key, value)
        cluster.rules.disturbed(host, setting)


def master_lost(cluster, dice):
    if master := cluster.master:
        del master.files[LOADED]
        cluster.rules.disturbed(master, "OpenSM")


def scheduler_down(cluster, dice):
    cluster.slurm.is_down = True


def job_starts(cluster, dice):
    cluster.slurm.start_job(_node(cluster, dice).name, dice.choice([30, 600, 7200]))


def job_with_a_limit(cluster, dice):
    seconds = dice.choice([30, 200, 600, 7200, 30_000])
    cluster.slurm.start_job(dice.choice(list(cluster.nodes)), seconds, dice.choice([seconds, 2 * seconds, None]))


def state_folder_full(cluster, dice):
    cluster.is_state_full = True


def inventory_edit(cluster, dice):
    cluster.variables |= dice.choice(DECLARATIONS)


def harmful_value(cluster, dice):
    """The site's own check is the only one to notice it."""
    key, value = dice.choice([("NCCL_IB_TIMEOUT", "17"), ("NCCL_PROTO", "LL128")])
    cluster.variables |= {"nccl_env": {key: value}, "rollout_gate_commands": ["site-check"]}
    cluster.site_check = lambda host: int(f"{key}={value}\n" in host.files.get(NCCL_CONF, ""))


def another_state_folder(cluster, dice):
    cluster.state_folder = "another" if cluster.state_folder == "state" else "state"


def wrong_address(cluster, dice):
    one, other = dice.sample(list(cluster.nodes), 2)
    cluster.addresses[one] = other


def clear(cluster, dice=None):
    """All that a person can put right. Edits, reinstalls and deleted backups stay as they are."""
    for node in cluster.nodes.values():
        node.has_fault = node.is_unreadable = node.is_stuck = node.read_only = False
        cluster.slurm.nodes[node.name].job_ends = 0
    cluster.slurm.is_down = cluster.is_state_full = False
    cluster.addresses.clear()
    cluster.site_check = lambda host: 0
    cluster.rules.after_repairs()
    hosts_back(cluster, dice)
    cluster.next_window()


# With how likely each is.
DURING_A_COMMAND = {
    kill: 9,
    host_lost: 3,
    host_hung: 3,
    hosts_back: 1,
    reimaged: 1,
    backups_deleted: 1,
    new_fault: 3,
    unknown: 2,
    write_fails: 1,
    window_closes: 3,
    hand_edit: 2,
    master_lost: 2,
    scheduler_down: 1,
    job_starts: 2,
    state_folder_full: 1,
}
BETWEEN_COMMANDS = {
    clear: 10,
    hosts_back: 2,
    host_lost: 2,
    reimaged: 2,
    backups_deleted: 2,
    new_fault: 4,
    window_closes: 2,
    hand_edit: 4,
    master_lost: 1,
    job_starts: 1,
    inventory_edit: 5,
    harmful_value: 2,
    another_state_folder: 1,
    wrong_address: 0.5,
}
