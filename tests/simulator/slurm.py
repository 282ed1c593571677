"""A stand-in for Slurm, which answers the product's own scontrol and squeue commands."""

from dataclasses import dataclass

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError

# Slurm gives this reason itself, and takes it away when the node answers again.
NOT_RESPONDING = "Not responding"


@dataclass
class SlurmNode:
    # Why it is drained.
    reason: str | None = None
    job_ends: float = 0
    # What Slurm has added to the reason by itself, as it does from 23.02.
    appended: str = ""
    is_powering_up: bool = False


class Slurm:
    def __init__(self, cluster, names):
        self.cluster, self.is_down = cluster, False
        self.nodes = {name: SlurmNode() for name in names}

    def is_busy(self, name):
        return self.nodes[name].job_ends > self.cluster.now

    def drained(self):
        return {name: node.reason for name, node in self.nodes.items() if node.reason not in (None, NOT_RESPONDING)}

    def start_job(self, name, seconds):
        if not self.nodes[name].reason:
            self.nodes[name].job_ends = self.cluster.now + seconds

    def command(self, argv):
        if self.is_down:
            raise HostError("scontrol failed: slurm_load_node error: Unable to contact slurm controller.")
        if argv[0] == "squeue":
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

    def _shown(self, name):
        reason = self.nodes[name].reason
        state = ("ALLOCATED" if self.is_busy(name) else "IDLE") + "+DRAIN" * bool(reason)
        state = "DOWN+NOT_RESPONDING" if reason == NOT_RESPONDING else state
        state += "+POWERING_UP" * self.nodes[name].is_powering_up
        why = f" Reason={reason}{self.nodes[name].appended} [root@2027-01-01T00:00:00]" if reason else ""
        return f"NodeName={name} NodeHostName={name} State={state} ThreadsPerCore=1{why}\n"
