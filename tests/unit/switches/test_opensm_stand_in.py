"""The stand-in for NVIDIA's OpenSM has to differ from upstream as the real one does."""

import pytest

from railwright.lab.nvidia.opensm_config import as_nvidia, read_config, written_config


def keys(text):
    return {line.split()[0] for line in text.splitlines() if line.strip() and not line.startswith("#")}


def test_it_knows_exactly_the_keys_of_a_real_nvidia_file(samples):
    nvidia = (samples / "sm/opensm-nvidia-fasrc.conf").read_text()
    upstream = (samples / "sm/opensm-upstream-3.3.23-defaults.conf").read_text()
    assert keys(written_config(upstream, read_config(""))) == keys(nvidia)
    assert all("Loading Cached Option" in message for message in read_config(nvidia).messages)


def test_it_misreads_as_the_real_parser_does():
    config = read_config("dump_ar true\nar_mode on\nar_sl_mask 3 # two levels\ncongestion_control TRUE\nqos TRUE")
    assert [config.nvidia[key] for key in ("dump_ar", "ar_mode", "ar_sl_mask")] == ["FALSE", "3", "0x0003"]
    assert config.common == {"qos": "TRUE"}
    assert "Parsing error in field ar_mode" in config.messages[0]
    assert config.messages[-1] == ' Unrecognized token: "congestion_control"'


@pytest.mark.parametrize(
    ("ran", "engines", "logged"),
    [
        ("updn", ["ar_updn", "updn"], "ar_updn"),
        ("updn", ["ar_ftree", "updn"], "updn"),
        ("minhop", ["ar_ftree"], "minhop"),
    ],
)
def test_the_log_names_the_engine_that_ran(ran, engines, logged):
    line = "osm_ucast_mgr_process: {} tables configured on all switches".format
    assert as_nvidia(line(ran), engines) == line(logged)
