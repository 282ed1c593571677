"""Minimums, blocking, mixed versions, and the role's variables."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.switches.readings import (
    assess_readings,
    reported,
)
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects import firmware
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.surveyed import SurveyedHost

UFM = {"firmware_ufm_url": "https://ufm.example.org", "firmware_ufm_token": "hunter2"}


@pytest.mark.parametrize(
    ("version", "declared", "expected"),
    [
        ("31.2012.1024", {}, []),
        ("31.2012.1023", {}, [("fault", ("sharp",))]),
        ("27.2014.2428", {"minimum": {"quantum2": "31.2016.2054"}}, []),
        ("31.2014.2084", {"minimum": {"Quantum-2": "31.2016.2054"}}, [("fault", ("sharp", "adaptive_routing"))]),
        ("31.2010.4102", {"allow_old": "yes"}, [("fault", ())]),
        ("31.2016.2054", {"pinned": {"quantum2": "31.2014.2084"}}, [("fault", ())]),
        ("3.11.1010", {}, [("unknown", ("sharp",))]),
        ("28.41.1000", {}, [("unknown", ("sharp",))]),
        ("N/A", {"allow_old": True}, [("unknown", ())]),
        ("39.2018.1000", {}, [("advice", ())]),
    ],
)
def test_verdict_and_what_it_blocks(version, declared, expected):
    findings = assess_readings(parse_settings(declared), [reported("leaf01", "MGMT", version)]).findings
    assert [(finding.status, finding.blocks) for finding in findings if finding.status != "ok"] == expected


def test_a_director_passes_only_with_every_board():
    boards = [reported("core1", "L01", "27.2014.2428"), reported("core1", "L02", None)]
    assert [(f.status, f.subject) for f in assess_readings(parse_settings({}), boards).findings] == [("unknown", "L02")]


def fleet(**readers):
    hosts = {
        reader: SurveyedHost([], facts={"switch_firmware": [{"switch": s, "version": v} for s, v in versions.items()]})
        for reader, versions in readers.items()
    }
    return [(finding.status, finding.host, finding.expected) for finding in firmware.judge(hosts)]


def test_the_odd_switch_is_found_across_readers_and_within_its_chip():
    in_band = {"leaf01": "31.2014.2084", "leaf02": "31.2014.2084", "old01": "27.2014.2428"}
    assert fleet(sm01=in_band, spine01={"spine01": "31.2016.2054"}) == [("advice", "spine01", "31.2014.2084")]
    assert fleet(sm01=in_band, sm02=in_band) == [("ok", None, None)]
    assert fleet() == []


def test_in_a_tie_the_older_half_is_out_of_line():
    assert fleet(sm01={"a": "31.2016.2054", "b": "31.2014.2084"}) == [("advice", "b", "31.2016.2054")]


def test_options_hold_no_login():
    options = firmware.options(Site({**UFM, "firmware_ufm_password": "hunter2"}))
    assert options["has_ufm"]
    assert "hunter2" not in repr(options)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"firmware_minimum": {"quantum2": "8.2"}}, "starts with 31, as in '31.2012.1024'"),
        ({"firmware_minimum": {"quantum2": 8.2}}, "starts with 31"),
        ({"firmware_minimum": {"quantum2": "3.11.1010"}}, "operating system is another number"),
        ({"firmware_timeout": 30}, "Give it units"),
        ({"firmware_timeout": "0"}, "between 1s and 1h"),
        ({"firmware_parallel": 0}, "from 1 to 64"),
        ({"firmware_switch_os": "mlnxos"}, "Did you mean mlnx-os"),
        ({"firmware_proxy_command": "ssh 'hunter2"}, "is not a command"),
        ({"firmware_ufm_url": "https://ufm.example.org"}, "needs a login"),
        ({**UFM, "firmware_ufm_url": "http://ufm.example.org"}, "must begin with https"),
        ({**UFM, "firmware_ufm_url": "https://admin:hunter2@ufm.example.org"}, "only the host and port"),
        ({**UFM, "firmware_ufm_url": "https://admin:hunter2"}, "is not a URL"),
        ({**UFM, "firmware_ufm_token": "hunter2\nX: y"}, "is not a token"),
        ({**UFM, "firmware_ufm_password": ["hunter2"]}, "is not text"),
        ({**UFM, "firmware_ufm_fingerprint": "ab:cd"}, "SHA-256"),
    ],
)
def test_bad_variables_are_refused_without_repeating_a_secret(variables, expected):
    with pytest.raises(InputError, match=expected) as refusal:
        firmware.options(Site(variables))
    assert "hunter2" not in str(refusal.value)
