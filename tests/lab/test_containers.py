import json

from tests.lab.harness import declare, railwright

FSTAB, ENV = "/etc/enroot/mounts.d/50-railwright-nccl.fstab", "/etc/enroot/environ.d/50-railwright-nccl.env"
NODES = ("r01n01", "r01n02")


def nccl_problems(result):
    findings = json.loads(result.stdout)["findings"]
    return {(each["check"], each["status"]) for each in findings if each["status"] != "ok" and "nccl" in each["check"]}


def test_a_rollout_moves_containers_to_the_mount_and_a_rollback_moves_them_back(start_lab):
    lab = start_lab(racks=(2,), flavour="upstream", scheduler="none")

    def files():
        return [
            {path: lab.files(node).read(path) for path in (FSTAB, ENV) if lab.path(node, path).exists()}
            for node in NODES
        ]

    def drift():
        return nccl_problems(railwright(lab, "drift", "--limit=gpu_nodes", "--format=json"))

    declare(lab, nccl_enroot_env=True, health_state="enabled", rollout_canary=False)
    railwright(lab, "apply", "--yes", "--tags=nccl,health", expect=0)
    before = files()
    assert drift() == nccl_problems(railwright(lab, "lint", "--format=json", expect=0)) == {("nccl.enroot", "advice")}

    declare(lab, nccl_enroot_env=False, nccl_enroot_mount=True)
    railwright(lab, "apply", "--yes", "--tags=nccl,health", expect=0)
    assert [list(each) for each in files()] == [[FSTAB]] * 2
    assert drift() == nccl_problems(lab.run(NODES[0], "railwright-node check --format json", check=False)) == set()

    railwright(lab, "rollback", "--yes", expect=0)
    assert files() == before
