import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import ExitCode
from railwright.inspection.judging import inspect_files

MLXCONFIG = """\
Device: mlx5_0
Configurations: Default Current Next Boot
  SRIOV_EN False(0) False(0) False(0)
  ATS_ENABLED False(0) False(0) False(0)
"""


@pytest.fixture
def inspect(tmp_path):
    def run(text):
        (tmp_path / "saved").write_text(text)
        return inspect_files([str(tmp_path / "saved")], None, {})

    return run


@pytest.mark.parametrize("whole", [MLXCONFIG, MLXCONFIG[:-1], MLXCONFIG * 2, f"{MLXCONFIG}root@node:~# "])
def test_a_whole_mlxconfig_query_passes(inspect, whole):
    assert inspect(whole).exit_code == ExitCode.OK


@pytest.mark.parametrize(
    "rest",
    [
        "-E- Failed to open the device\n",
        "Device: mlx5_1\n",
        "Device: mlx5_1\nConfigurations: Default Current Next Boot\n",
        "* LINK_TYPE_P1 ETH(2) IB(1)",
    ],
)
def test_an_mlxconfig_query_that_failed_or_is_cut_off_is_no_pass(inspect, rest):
    assert inspect(MLXCONFIG + rest).exit_code == ExitCode.UNKNOWN


@pytest.mark.parametrize("line", ["m_key,0x5ec2e7", "m_key0x5ec2e7", "m_key\xa00x5ec2e7", "m_key\n0x5ec2e7"])
def test_a_secret_that_is_glued_to_its_key_or_on_a_line_of_its_own_is_not_shown(inspect, line):
    report = inspect(f"routing_engine ftree\nsm_priority 1\n{line}\n")
    assert "5ec2e7" not in repr(report)
    assert report.exit_code == ExitCode.FOUND


def test_sharp_am_cfg_shows_only_keys_that_are_known_to_hold_no_secret(inspect):
    assert inspect("ib_qpc_sl 1\nsite_token 5ec2e7\n").facts == {"effective": {"ib_qpc_sl": "1"}}


def test_another_file_does_not_pass_as_sharp_am_cfg(tmp_path):
    (tmp_path / "saved").write_text("hello\n")
    with pytest.raises(InputError, match="none of sharp_am's"):
        inspect_files([str(tmp_path / "saved")], "sharp-conf", {"sharp_state": "enabled"})
