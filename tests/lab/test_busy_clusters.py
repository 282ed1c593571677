"""Rollouts beside jobs and pods, with the real Slurm and the real Kubernetes API server."""

import re
from datetime import UTC, datetime, timedelta

from railwright.lab.locking import wait_until
from tests.lab.harness import declare, railwright
from tests.lab.kubernetes import apply, create_pod, finish_pod, get, kubectl, needs_kubernetes
from tests.lab.test_node_health import ACS_OFF, ACS_ON, converge, slurm
from tests.lab.watching import drained, events, in_background, read_until

ACS = ("--tags", "acs")


def has_acs_off(lab):
    nodes = [host.name for host in lab.hosts_with_role("gpu")]
    return [node for node in nodes if lab.run(node, "setpci -s 17:00.0 ECAP_ACS+6.w").stdout == "0000\n"]


def start_job(lab, node, options=""):
    """It runs until its file exists."""
    wrapped = f"'until test -e /scratch/end-{node}; do sleep 1; done; touch /scratch/ended-{node}'"
    return slurm(lab, f"sbatch --parsable --nodelist={node} --output=/dev/null {options} --wrap {wrapped}")


def state_of(lab, job):
    return slurm(lab, f"squeue --noheader --states=all --jobs={job} --format=%T")


def cordoned(lab):
    return [node["metadata"]["name"] for node in get(lab, "nodes")["items"] if node["spec"].get("unschedulable")]


def test_nodes_are_reserved_ahead_and_change_as_they_fall_free(start_lab):
    lab = start_lab(racks=(3,), flavour="upstream")
    opens = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=1)
    declare(lab, rollout_take="node", rollout_reserve=True, rollout_gate_benchmarks=True)
    declare(lab, rollout_windows=[{"start": opens.isoformat(), "duration": "4h"}])
    assert "r01n[01-03]: reserved by rollout" in railwright(lab, "apply", "--yes", *ACS, expect=5).stdout
    assert f"StartTime={opens.timestamp():.0f} " in slurm(lab, "SLURM_TIME_FORMAT=%s scontrol show reservations")
    long, short = start_job(lab, "r01n02", "--time=120"), start_job(lab, "r01n01", "--time=30")
    wait_until(lambda: state_of(lab, short) == "RUNNING", "the short job to start")
    assert state_of(lab, long) == "PENDING"

    declare(lab, rollout_windows="always")
    with in_background(lab, "railwright", "apply", "--yes", "--tags", "acs,gpudirect") as process:
        output = read_until(process, "for jobs on r01n01")
        assert f"In the way of rack r01: 1 job ({short}) on r01n01; free by" in output
        assert (has_acs_off(lab), list(drained(lab))) == (["r01n02", "r01n03"], ["r01n01"])
        assert " Nodes=r01n01 " in slurm(lab, "scontrol --oneliner show reservations")
        wait_until(lambda: state_of(lab, long) == "RUNNING", "the long job to start")
        (lab.shared / "scratch/end-r01n01").touch()
        output += process.stdout.read()
        assert process.wait() == 0, output
    assert (len(has_acs_off(lab)), drained(lab)) == (3, {})
    assert (lab.shared / "scratch/ended-r01n01").exists()
    assert slurm(lab, "scontrol show reservations") == "No reservations in the system"


def test_links_are_reset_without_an_override_once_the_cluster_is_idle(start_lab):
    lab = start_lab(racks=(1,), flavour="upstream")
    declare(lab, opensm_options={"max_op_vls": 2})
    job = start_job(lab, "r01n01")
    wait_until(lambda: state_of(lab, job) == "RUNNING", "the job to start")
    output = railwright(lab, "plan", "--tags", "opensm", expect=3).stdout
    assert f"1 job ({job}) will run through the restart" in output
    declare(lab, rollout_fabric_drain=True)
    with in_background(lab, "railwright", "apply", "--yes", "--tags", "opensm") as process:
        output = read_until(process, "for jobs on r01n01")
        assert ("fabric", "changing") not in events(lab)
        (lab.shared / "scratch/end-r01n01").touch()
        output += process.stdout.read()
        assert process.wait() == 0, output
    assert "\nmax_op_vls 2\n" in "\n" + lab.path("sm01", "/etc/opensm/opensm.conf").read_text()
    assert drained(lab) == {}


@needs_kubernetes
def test_a_rollout_over_slurm_and_kubernetes_ends_nothing_and_keeps_a_cordon(start_lab):
    lab = start_lab(racks=(1, 2), flavour="upstream", scheduler="slurm,kubernetes")
    declare(lab, rollout_canary=False)
    kubectl(lab, "cordon", "r02n02")
    create_pod(lab, "starting", "r02n01", namespace="team", phase="Pending")
    create_pod(lab, "exporter", "r02n01", daemon_set="exporter")
    create_pod(lab, "web", "r02n01", gpus=0)
    job = start_job(lab, "r01n01")
    wait_until(lambda: state_of(lab, job) == "RUNNING", "the job to start")
    with in_background(lab, "railwright", "apply", "--yes", *ACS) as process:
        output = read_until(process, "for jobs on r01n01")
        (lab.shared / "scratch/end-r01n01").touch()
        output += read_until(process, "for jobs on r02n01")
        assert "In the way of rack r02: 1 job (team/starting) on r02n01" in output
        assert has_acs_off(lab) == ["r01n01"]
        assert get(lab, "node", "r02n01")["metadata"]["annotations"]["railwright/cordon"].endswith(": maintenance")
        assert not [pod for pod in get(lab, "pods", "-A")["items"] if "deletionTimestamp" in pod["metadata"]]
        finish_pod(lab, "starting", namespace="team")
        output += process.stdout.read()
        assert process.wait() == 0, output
    assert (len(has_acs_off(lab)), drained(lab), cordoned(lab)) == (3, {}, ["r02n02"])
    assert (lab.shared / "scratch/ended-r01n01").exists()
    assert [pod["status"]["phase"] for pod in get(lab, "pods")["items"]] == ["Running", "Running"]
    assert "railwright/cordon" not in get(lab, "node", "r02n01")["metadata"].get("annotations", {})

    declare(lab, "kubernetes_nodes", rollout_scheduler_name="{{ inventory_hostname }}x")
    lab.run("r02n01", ACS_ON)
    assert "does not know r02n01" in railwright(lab, "apply", "--yes", *ACS, expect=2).stdout


@needs_kubernetes
def test_under_kubernetes_nodes_cordon_themselves_are_admitted_and_pods_are_evicted_when_asked(start_lab, tmp_path):
    lab = start_lab(racks=(2,), flavour="upstream", scheduler="kubernetes")
    declare(lab, health_state="enabled", health_drain=True, health_drain_limit=1, health_resume_after="0")
    declare(lab, health_interval="1h", rollout_canary=False)
    converge(lab, tmp_path)

    def check(node, setting):
        lab.run(node, setting)
        lab.run(node, "railwright-node check", check=False)
        return cordoned(lab)

    assert check("r01n01", ACS_ON) == check("r01n02", ACS_ON) == ["r01n01"]
    assert check("r01n01", ACS_OFF) == []
    # An administrator's later cordon is theirs, although the node's own annotation is still there.
    assert check("r01n02", ACS_ON) == ["r01n02"]
    kubectl(lab, "uncordon", "r01n02")
    kubectl(lab, "cordon", "r01n02")
    assert check("r01n02", ACS_OFF) == ["r01n02"]
    lab.run("r01n02", ACS_ON)
    railwright(lab, "admit", "r01n02", expect=0)
    assert cordoned(lab) == []

    lab.run("r01n01", ACS_ON)
    create_pod(lab, "train", "r01n01")
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "train"}}}
    apply(lab, "policy/v1", "PodDisruptionBudget", {"name": "train"}, spec=budget)
    declare(lab, rollout_evict=True)
    with in_background(lab, "railwright", "apply", "--yes", *ACS) as process:
        output = read_until(process, "for jobs on r01n01")
        refused = re.compile(r'apiserver_request_total\{code="429".*subresource="eviction"')
        wait_until(lambda: refused.search(kubectl(lab, "get", "--raw=/metrics").stdout), "the budget's refusal")
        assert "deletionTimestamp" not in get(lab, "pod", "train")["metadata"]
        kubectl(lab, "delete", "poddisruptionbudget", "train")
        wait_until(lambda: "deletionTimestamp" in get(lab, "pod", "train")["metadata"], "the eviction")
        finish_pod(lab, "train")
        output += process.stdout.read()
        assert process.wait() == 0, output
    assert cordoned(lab) == []
