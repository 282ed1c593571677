import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed, Host
from ansible_collections.railwright.fabric.plugins.module_utils.validation.slurm import Hold

REASON = "railwright rollout"


class Controller(Host):
    """As much of Slurm as a hold talks to. The lab's tests use the real one."""

    def __init__(self):
        self.reasons = {"ours": REASON, "retaken": "bad fan", "theirs": REASON}
        self.reservations = {"admins": "ours", "railwright-gate-elsewhere": "elsewhere"}
        self.refuses_to_drain = False

    def run(self, argv, timeout=30, env=None, check=False):
        words = dict(word.partition("=")[::2] for word in argv)
        lines = []
        if "nodes" in words:
            for name, reason in self.reasons.items():
                lines.append(f"NodeName={name} " + (f"State=IDLE+DRAIN Reason={reason}" if reason else "State=IDLE"))
        elif "reservations" in words:
            lines = [f"ReservationName={name} Duration=1 Nodes={nodes}" for name, nodes in self.reservations.items()]
        elif "hostnames" in words:
            lines = argv[-1].split(",")
        elif "create" in words:
            self.reservations[words["ReservationName"]] = words["Nodes"]
        elif "delete" in words:
            del self.reservations[words["ReservationName"]]
        elif "update" in words:
            if words["State"] == "DRAIN" and self.refuses_to_drain:
                raise HostError("scontrol failed.")
            self.reasons.update(dict.fromkeys(words["NodeName"].split(","), words.get("Reason")))
        return Completed(0, "\n".join(lines), "")


def hold(slurm):
    return Hold(slurm, list(slurm.reasons), ["ours", "retaken"], REASON).reserved("ops", 60)


def test_only_the_rollouts_nodes_are_resumed_and_all_is_put_back_after_a_failure():
    slurm, untouched = Controller(), Controller()
    slurm.reservations["railwright-gate-left-behind"] = "ours"

    def fail_inside():
        with hold(slurm):
            assert slurm.reasons == {**untouched.reasons, "ours": None}
            raise SystemExit

    with pytest.raises(SystemExit):
        fail_inside()
    assert (slurm.reasons, slurm.reservations) == (untouched.reasons, untouched.reservations)


def test_the_reservation_stays_while_a_node_could_not_be_drained():
    slurm = Controller()
    with pytest.raises(HostError), hold(slurm):
        slurm.refuses_to_drain = True
    assert "railwright-gate-ours" in slurm.reservations
