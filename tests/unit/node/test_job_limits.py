"""The limit on locked memory that a job really gets."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.memlock import judge_memlock
from tests.unit.node.machines import Machine, server

CONF, LIMITS = "/etc/slurm/slurm.conf", "/etc/security/limits.conf"
EXCEPT = "PropagateResourceLimitsExcept=MEMLOCK\n"


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({CONF: "ClusterName=a\n"}, "fault"),
        ({CONF: f"#{EXCEPT}"}, "fault"),
        ({CONF: "PropagateResourceLimitsExcept=NOFILE\nPropagateResourceLimits=NONE\n"}, "fault"),
        ({CONF: "", LIMITS: "* hard memlock unlimited\n"}, "fault"),
        (
            {CONF: "", LIMITS: "* - memlock unlimited\n", "/etc/security/limits.d/z.conf": "* soft memlock 64\n"},
            "fault",
        ),
        ({CONF: "", LIMITS: "* soft memlock unlimited\n"}, "advice"),
        ({}, "advice"),
        ({CONF: EXCEPT}, "ok"),
        ({CONF: "propagateresourcelimits=CORE,STACK\n"}, "ok"),
        ({CONF: "Include site.conf\n", "/etc/slurm/site.conf": EXCEPT}, "ok"),
        ({CONF: "include slurm.conf\n"}, "fault"),
        ({"/run/slurm/conf/slurm.conf": EXCEPT}, "ok"),
        ({CONF: EXCEPT, "/proc/42/environ": "A=b\0SLURM_CONF=/cm/slurm.conf\0", "/cm/slurm.conf": ""}, "fault"),
    ],
)
def test_a_job_gets_the_limit_of_its_submitter_unless_slurm_is_told_otherwise(tmp_path, files, status):
    machine = Machine(tmp_path, server(1))
    machine.programs["systemctl"] = lambda arguments: (0, "DefaultLimitMEMLOCKSoft=65536\n")
    running = {"/run/slurmd.pid": "42", "/proc/42/comm": "slurmd"}
    running["/proc/42/limits"] = "Max locked memory   unlimited   unlimited   bytes\n"
    for path, text in (running | files).items():
        machine.put(path, text)
    assert [finding.status for finding in judge_memlock(machine, None)] == [status]
