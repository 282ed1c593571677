"""A subnet manager host with a storage fabric on its first port, and the compute fabric on its second."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import parse_switch_settings
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.switches import inband
from ansible_collections.railwright.fabric.plugins.module_utils.topology import survey
from ansible_collections.railwright.fabric.plugins.module_utils.topology.discovery import LocalPort
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import parse_settings
from tests.unit.opensm.manager_host import ManagerHost
from tests.unit.switches.test_inband import GOOD, dump

FABRICS = {"mlx5_0": dump(["storage01"], 1).replace("(ff)", "(aa)"), "mlx5_1": dump(["leaf01"], 1)}


class TwoFabrics(ManagerHost):
    def __init__(self, root, text="", argv=()):
        super().__init__(root, text, argv=argv)
        for device, guid in (("mlx5_0", "aa"), ("mlx5_1", "ff")):
            port = f"/sys/class/infiniband/{device}/ports/1"
            self.write_text(f"{port}/gids/0", f"fe80:0000:0000:0000:0000:0000:0000:00{guid}")
            self.write_text(f"{port}/state", "4: ACTIVE")

    def which(self, program, *directories):
        return program if program == "flint" else super().which(program, *directories)

    def run(self, argv, timeout=30, env=None, check=False):
        if argv[0] == "ibnetdiscover":
            return Completed(0, FABRICS["mlx5_1" if "mlx5_1" in argv else "mlx5_0"], "")
        return GOOD if argv[0] == "flint" else super().run(argv, timeout, env, check)


def fabric_status(host, **options):
    findings = survey.assess(host, parse_settings({"counters": False, **options})).findings
    return [finding.status for finding in findings if finding.check == "topology.fabric"]


@pytest.mark.parametrize(
    ("text", "argv", "switch"),
    [("guid 0xff\n", (), "leaf01"), ("guid 0xaa\n", ("-g", "ff"), "leaf01"), ("", (), "storage01")],
)
def test_firmware_is_read_on_the_fabric_that_opensm_is_bound_to(tmp_path, text, argv, switch):
    assessment = inband.assess(TwoFabrics(tmp_path, text, argv), parse_switch_settings({}))
    assert [chip["switch"] for chip in assessment.facts["switch_firmware"]] == [switch]
    assert {finding.status for finding in assessment.findings} == {"ok"}


@pytest.mark.parametrize(("port", "status"), [(None, "ok"), ("mlx5_1", "ok"), ("mlx5_0", "unknown")])
def test_a_declared_port_on_another_fabric_is_no_pass(tmp_path, port, status):
    host = TwoFabrics(tmp_path, "guid 0xff\n")
    assert fabric_status(host, port=port) == [status]
    firmware = inband.assess(host, parse_switch_settings({}), port and LocalPort(port))
    assert {finding.status for finding in firmware.findings} == {"ok", status}


def test_a_guid_that_no_port_has_leaves_the_fabric_unknown(tmp_path):
    assert fabric_status(TwoFabrics(tmp_path, "guid 0x1234\n")) == ["unknown"]
