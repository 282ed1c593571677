"""What `inspect` predicts of opensm.conf is what the real OpenSM says to drift. This needs no lab, only its package."""

import subprocess

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed
from railwright.cli.rehearse import simulator_tools
from tests.unit.inspection.both_ways import as_saved, on_manager, verdicts
from tests.unit.opensm.manager_host import ManagerHost

pytestmark = pytest.mark.lab

LINES = [
    "sweep_interval 0x10",
    "sweep_interval soon",
    "sweep_interval=5",
    "sweep_intervall 5",
    "SWEEP_INTERVAL 5",
    "sm_priority 15",
    "sm_priority 16",
    "lmc 8",
    "qos TRUE # with a comment",
    "qos TRUE\r",
    "qos true",
    'routing_engine "minhop"',
    "routing_algorithm 6",
    "\ufeffqos TRUE",
    "m_key=0x12",
    "dimn_ports_file (null)",
]
VARIABLES = [{}, {"opensm_priority": 3}, {"opensm_options": {"sweep_interval": 5}}, {"opensm_options": {"lmc": 9}}]


class WithRealParser(ManagerHost):
    def run(self, argv, timeout=30, env=None, check=False):
        if argv[0] != "opensm":
            return super().run(argv, timeout, env, check)
        tools = simulator_tools()
        command, libraries = [tools.program("opensm"), *argv[1:]], {"LD_LIBRARY_PATH": tools.library_path}
        done = subprocess.run(command, env=libraries, capture_output=True, text=True, check=check)
        return Completed(done.returncode, done.stdout, done.stderr)


def about_syntax(finding):
    return finding.check in ("opensm.syntax", "opensm.imaginary_key")


@pytest.mark.parametrize("line", LINES)
def test_a_line_gets_the_same_verdict(tmp_path, line):
    text = f"{line}\nforce_log_flush TRUE\n"
    host = WithRealParser(tmp_path / "host", text)
    for variables in VARIABLES:
        on_host = verdicts(on_manager, host, variables, keep=about_syntax)
        assert verdicts(as_saved, tmp_path, "opensm-conf", text, variables, keep=about_syntax) == on_host, variables
