"""A stand-in for Slurm, which answers the product's own scontrol and squeue commands."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError

# Slurm gives this reason itself, and takes it away when the node answers again.
NOT_RESPONDING = "Not responding"


@dataclass
class SlurmNode:
    # Why it is drained.
    reason: str | None = None
    job_ends: float = 0
    # When the job reaches its time limit, if it has one.
    job_limit: float | None = None
    # What Slurm has added to the reason by itself, as it does from 23.02.
    appended: str = ""
    is_powering_up: bool = False


@dataclass
class Reservation:
    nodes: list
    start: float
    end: float


class Slurm:
    def __init__(self, cluster, names):
        self.cluster, self.is_down = cluster, False
        self.nodes = {name: SlurmNode() for name in names}
        self.reservations = {}

    def is_busy(self, name):
        return self.nodes[name].job_ends > self.cluster.now

    def drained(self):
        return {name: node.reason for name, node in self.nodes.items() if node.reason not in (None, NOT_RESPONDING)}

    def reserved(self):
        """By node, when its first reservation that has not ended begins."""
        live = sorted(
            (each for each in self.reservations.values() if each.end > self.cluster.now), key=lambda each: -each.start
        )
        return {name: each.start for each in live for name in each.nodes}

    def start_job(self, name, seconds, limit=None):
        """Only if its time limit ends before the node's reservation. Returns whether it started."""
        now, node = self.cluster.now, self.nodes[name]
        if node.reason or now + (limit or math.inf) > self.reserved().get(name, math.inf):
            return False
        node.job_ends, node.job_limit = now + seconds, limit and now + limit
        return True

    def command(self, argv):
        if self.is_down:
            raise HostError("scontrol failed: slurm_load_node error: Unable to contact slurm controller.")
        if argv[0] == "squeue":
            return "" if "--states=suspended" in argv else "".join(map(self._job, filter(self.is_busy, self.nodes)))
        if argv[-1] == "topology":
            return ""
        if argv[-1] == "reservations":
            return "".join(
                f"ReservationName={name} StartTime={each.start:.0f} EndTime={each.end:.0f}"
                f" Nodes={','.join(each.nodes)}\n"
                for name, each in self.reservations.items()
                if each.end > self.cluster.now
            )
        if any(word.startswith("ReservationName=") for word in argv):
            with self.cluster.writing(None):
                self._reserve(argv[1], dict(word.split("=", 1) for word in argv if "=" in word))
            return ""
        if argv[1] != "update":
            return "".join(map(self._shown, self.nodes))
        settings = dict(word.split("=", 1) for word in argv[2:])
        with self.cluster.writing(None):
            for name in settings["NodeName"].split(","):
                self.nodes[name].appended = ""
                self.nodes[name].reason = settings["Reason"] if settings["State"] == "DRAIN" else None
        return ""

    def site_command(self, verb, name):
        """The same nodes under a scheduler that gives no reasons. Returns the exit status."""
        node = self.nodes[name]
        if verb in ("drain", "resume"):
            with self.cluster.writing(None):
                node.reason = (node.reason or "cordoned") if verb == "drain" else None
        return int({"wait": self.is_busy(name), "available": bool(node.reason)}.get(verb, False))

    def _reserve(self, verb, settings):
        def moment(text):
            return self.cluster.now if text == "now" else datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()

        name = settings["ReservationName"]
        if verb == "create":
            assert name not in self.reservations or self.reservations[name].end <= self.cluster.now, name
            times = moment(settings["StartTime"]), moment(settings["EndTime"])
            self.reservations[name] = Reservation(settings["Nodes"].split(","), *times)
        elif verb == "update":
            self.reservations[name].nodes = settings["Nodes"].split(",")
        else:
            del self.reservations[name]

    def _job(self, name):
        limit = self.nodes[name].job_limit
        left = "UNLIMITED" if limit is None else "{}:{:02}".format(*divmod(max(0, round(limit - self.cluster.now)), 60))
        return f"{100 + list(self.nodes).index(name)} {left} {name}\n"

    def _shown(self, name):
        reason = self.nodes[name].reason
        state = ("ALLOCATED" if self.is_busy(name) else "IDLE") + "+DRAIN" * bool(reason)
        state = "DOWN+NOT_RESPONDING" if reason == NOT_RESPONDING else state
        state += "+POWERING_UP" * self.nodes[name].is_powering_up
        why = f" Reason={reason}{self.nodes[name].appended} [root@2027-01-01T00:00:00]" if reason else ""
        return f"NodeName={name} NodeHostName={name} Gres=gpu:8 State={state} ThreadsPerCore=1{why}\n"
