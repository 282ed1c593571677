import json
import math

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed, Host
from ansible_collections.railwright.fabric.plugins.module_utils.rollout import kubernetes, reservations, schedulers
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.timetable import Work, lay_out
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.waves import Pool, to_have_drained

OURS, ADMITTING = "railwright 1-2027Z: maintenance", "railwright admit 1-2027Z: maintenance"
GPU = {"resources": {"limits": {"nvidia.com/gpu": "8"}}}
LATER = 4_000_000_000


class Scripted(Host):
    """Gives its answers in turn. An object is printed as the only item of a list."""

    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    def run(self, argv, stdin=None, **_):
        self.asked.append(" ".join(argv) + (stdin or ""))
        answer = self.answers.pop(0) if self.answers else ""
        if isinstance(answer, Completed):
            return answer
        return Completed(0, answer if isinstance(answer, str) else json.dumps({"items": [answer]}), "")


def node(owners=(), reason=OURS, version="1"):
    fields = [
        {"manager": name, "operation": how, "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}
        for name, how in dict(owners).items()
    ]
    annotations = {kubernetes.ANNOTATION: reason}
    return {
        "metadata": {"name": "n1", "resourceVersion": version, "annotations": annotations, "managedFields": fields},
        "spec": {"unschedulable": bool(owners)},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }


def pod(spec=None, **metadata):
    return {
        "metadata": {"namespace": "ml", "name": "rank0", "uid": "u1", **metadata},
        "spec": {"nodeName": "n1", "containers": [GPU], **(spec or {})},
    }


def refusal(why):
    return Completed(1, "", f"Error from server ({why}): no")


@pytest.mark.parametrize(
    ("owners", "reason", "is_lifted"),
    [
        ({"railwright": "Apply"}, OURS, True),
        ({"railwright": "Apply"}, None, False),
        ({"kubectl": "Update"}, OURS, False),
        ({"railwright": "Apply", "operator": "Apply"}, OURS, False),
        ({"railwright": "Apply", "operator": "Apply"}, ADMITTING, True),
        ({"railwright": "Apply", "kubectl": "Update"}, ADMITTING, True),
    ],
)
def test_only_a_cordon_that_is_ours_alone_or_that_an_admission_took_over_is_lifted(owners, reason, is_lifted):
    cluster = kubernetes.Kubernetes(Scripted(node(owners, reason)), reason or OURS, pods=False)
    assert bool(cluster.to_resume(cluster.query(["n1"]))) == is_lifted


def test_a_cordon_that_someone_makes_between_the_look_and_the_write_stays_theirs():
    host = Scripted(node(), refusal("Conflict"), node({"kubectl": "Update"}, version="2"))
    cluster = kubernetes.Kubernetes(host, OURS, pods=False)
    cluster.drain(cluster.to_drain(cluster.query(["n1"]), OURS), OURS)
    assert [each.split()[1] for each in host.asked] == ["get", "apply", "get"]
    assert '"resourceVersion": "1"' in host.asked[1]


@pytest.mark.parametrize("answers", [[refusal("Forbidden")], ["no list"], [node(), refusal("Forbidden"), node()]])
def test_a_kubectl_that_fails_is_an_error(answers):
    cluster = kubernetes.Kubernetes(Scripted(*answers), OURS, pods=False)
    with pytest.raises(HostError, match="kubectl"):
        cluster.drain(list(cluster.query(["n1"]).values()), OURS)


@pytest.mark.parametrize(
    ("found", "is_busy"),
    [
        (pod(), True),
        (pod(deletionTimestamp="now"), True),
        (pod({"containers": [{}], "initContainers": [GPU]}), True),
        (pod({"containers": [{}], "resourceClaims": [{"name": "gpus"}]}), True),
        (pod({"containers": [{}]}), False),
        (pod(ownerReferences=[{"kind": "DaemonSet"}]), False),
        (pod(annotations={"kubernetes.io/config.mirror": "1"}), False),
    ],
)
def test_a_node_is_busy_with_gpu_pods_that_can_leave_it_and_an_unknown_one_is_left_out(found, is_busy):
    nodes = kubernetes.Kubernetes(Scripted(node(), found), OURS).query(["n1.example.org", "n2"])
    assert {name: each.busy for name, each in nodes.items()} == {"n1.example.org": is_busy}


@pytest.mark.parametrize(
    ("owner", "answer", "evicted", "requests"),
    [("railwright", "", True, 1), ("railwright", refusal("TooManyRequests"), False, 1), ("kubectl", "", False, 0)],
)
def test_pods_are_evicted_only_from_our_own_nodes_and_within_their_budget(owner, answer, evicted, requests):
    host = Scripted(node({owner: "Apply"}), pod(), answer)
    cluster = kubernetes.Kubernetes(host, OURS)
    assert cluster.evict(cluster.query(["n1"])) == evicted
    assert sum("/ml/pods/rank0/eviction" in each for each in host.asked) == requests


def test_new_reservations_are_made_before_the_old_go_and_those_of_others_stay():
    shown = "".join(
        f"ReservationName={name} StartTime=1 EndTime={LATER} Duration=1 Nodes=n[1-2] NodeCnt=2\n"
        for name in ("railwright-1-old", "railwright-1-same", "railwright-1-less", "railwright-12-a", "admin")
    )
    wanted = {"same": ["n2", "n1"], "less": ["n2"], "new": ["n3"]}
    due = [reservations.Reservation(f"railwright-1-{name}", nodes, 1, LATER) for name, nodes in wanted.items()]
    host, past = Scripted(shown), reservations.Reservation("railwright-1-past", ["n4"], 1, 2)
    assert reservations.reserve(schedulers.Slurm(host, OURS), "railwright-1-", [*due, past])
    assert host.asked[1:] == [
        "scontrol update ReservationName=railwright-1-less Nodes=n2",
        "scontrol create reservation ReservationName=railwright-1-new Nodes=n3 StartTime=now"
        " EndTime=2096-10-02T07:06:40 Users=root Flags=MAINT,IGNORE_JOBS",
        "scontrol delete ReservationName=railwright-1-old",
    ]


@pytest.mark.parametrize(
    ("hostlist", "names"),
    [("", ""), ("a,n[09-10,7]", "a n09 n10 n7"), ("n[9-10]", "n9 n10"), ("r[1-2]n[1,3]x", "r1n1x r1n3x r2n1x r2n3x")],
)
def test_slurms_host_lists(hostlist, names):
    assert schedulers.slurm_hostnames(hostlist) == names.split()


def test_slurms_times():
    times = {"0:05": 5, "1:02:03": 3723, "2-00:00:01": 172801, "INVALID": 0, "UNLIMITED": None, "NOT_SET": None}
    assert {text: schedulers.slurm_seconds(text) for text in times} == times


def test_the_budget_goes_to_the_wave_then_to_free_nodes_then_to_those_sure_to_fall_free():
    nodes = ["late", "soon", "idle", "fallen", "theirs", "wave"]
    pool = Pool(nodes, {"late": 99, "soon": 5, "theirs": 1}, dict.fromkeys(nodes, 10), ["fallen"], ["theirs"])
    assert pool.free == ["fallen", "idle", "wave"]
    assert to_have_drained(pool, ["wave"], 9) == ["wave", "fallen", "soon", "late"]
    assert [to_have_drained(pool, ["wave"], room) for room in (1, -1)] == [["wave"], []]


def test_slots_begin_early_within_the_budget_and_none_follows_an_endless_job():
    def starts(budget, *ends):
        stages = [
            Work([str(place)], 100, lambda since: (max(since, 1000), 9000) if since < 9000 else None, end)
            for place, end in enumerate(ends)
        ]
        return [slot.start for slot in lay_out(stages, 0, budget, 60)]

    assert starts(3, 0, 0, 0) == [1000, 1000, 1000]
    assert starts(1, 0, 0, 0) == [1000, 1100, 1200]
    assert starts(3, 0, 5000, 9500) == [1000, 3200]
    assert starts(3, math.inf, 0) == [1000]
