"""From the words that operators use to the keys that OpenSM reads."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import fabric_intent, parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.wanted import wanted_keys
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import named_options, role_options
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site
from tests.unit.opensm.manager_host import NVIDIA

CURRENT = {**NVIDIA, "routing_engine": "minhop", "virt_enabled": "0", "reports": "1"}


@pytest.mark.parametrize(
    ("declared", "current", "keys"),
    [
        ({}, {}, {}),
        ({"routing_algorithm": 6, "adaptive_routing": 2}, {}, {"routing_engine": "ar_updn"}),
        ({"routing_algorithm": "adaptive", "fabric_shape": "dragonfly_plus"}, {}, {"routing_engine": "dfp2"}),
        ({"routing_algorithm": "0"}, {"ar_mode": "2"}, {"routing_engine": "minhop", "ar_mode": "0"}),
        ({"routing_algorithm": "FTREE, updn"}, {}, {"routing_engine": "ftree,updn"}),
        ({"adaptive_routing": "flowlet"}, {"routing_engine": "ftree"}, {"routing_engine": "ar_ftree"}),
        ({"adaptive_routing": 1}, {"routing_engine": "dfp2", "ar_mode": "0"}, {"ar_mode": "3"}),
        ({"adaptive_routing": "yes"}, {"routing_engine": "ar_updn", "ar_sl_mask": "0"}, {"ar_sl_mask": "0xFFFF"}),
        ({"adaptive_routing": "false"}, {"routing_engine": "ar_updn"}, {"ar_mode": "0"}),
        ({"adaptive_routing_service_levels": "0,3"}, {}, {"ar_sl_mask": "0x0009"}),
        ({"shield": True}, {}, {"shield_mode": "2"}),
        ({"sharp_state": "enabled", "qos": "yes"}, {}, {"sharp_enabled": "2", "qos": "TRUE"}),
        ({"sharp_state": False, "congestion_control": 1}, {}, {"sharp_enabled": "1", "mlnx_congestion_control": "2"}),
        (
            {"options": {"virt_enabled": True, "use_ucast_cache": 1, "reports": "no", "lmc": None}},
            {},
            {"virt_enabled": "2", "use_ucast_cache": "TRUE", "reports": "0", "lmc": None},
        ),
    ],
)
def test_intent_becomes_the_real_keys(declared, current, keys):
    assert wanted_keys(parse_settings(declared), {**CURRENT, **current}) == keys


@pytest.mark.parametrize(
    ("declared", "reason"),
    [
        ({"routing_algorithm": "ftree", "adaptive_routing": True}, "ftree is a static engine"),
        ({"routing_algorithm": 6, "adaptive_routing": 0}, "asks for it"),
        ({"routing_algorithm": 4}, "no engine number 4"),
        ({"routing_algorithm": "ar_updown"}, "Did you mean ar_updn"),
        ({"routing_algorithm": "minhop", "sharp_state": "enabled"}, "SHARP cannot run over minhop"),
        ({"adaptive_routing": 3}, "per_packet"),
        ({"adaptive_routing": True, "options": {"ar_mode": 0}}, "contradicts"),
        ({"options": {"routing_algorithm": 6}}, "The real key is routing_engine"),
        ({"options": {"log_prefix": "x\nm_key 1"}}, "one line"),
        ({"qos": True, "options": {"qos": False}}, "also set by opensm_qos"),
        ({"partitions": [{"name": "Default", "pkey": 0x7FFF, "members": "SELF"}]}, "cut hosts off"),
        ({"partitions": [{"name": "a;b", "pkey": 1, "members": "ALL"}]}, "needs a name"),
        ({"partitions": [{"name": "a", "pkey": "0010", "members": "ALL"}]}, "not a PKey"),
        ({"service": "--force"}, "not the name of a systemd unit"),
    ],
)
def test_what_cannot_work_is_refused(declared, reason):
    with pytest.raises(InputError, match=reason):
        parse_settings(declared)


def test_a_bad_secret_is_not_repeated():
    with pytest.raises(InputError, match="sm_key must be a 64-bit number") as refusal:
        parse_settings({"options": {"sm_key": "hunter2"}})
    assert "hunter2" not in str(refusal.value)


def test_secrets_travel_apart_as_whole_lines():
    site = Site({"opensm_options": {"sm_key": 1, "lmc": 1}})
    assert role_options("opensm", site)["options"] == {"lmc": "1"}
    assert named_options("secrets", site) == {"opensm": ["sm_key 0x0000000000000001"], "sharp": []}


def test_sharp_is_refused_on_a_manager_that_computes():
    with pytest.raises(InputError, match="also a GPU node"):
        role_options("sharp", Site({"sharp_state": "enabled", "group_names": ["gpu_nodes", "subnet_managers"]}))


@pytest.mark.parametrize(("algorithm", "adaptive"), [(None, None), ("ftree", False), ("ar_ftree", True)])
def test_nodes_are_told_what_the_engine_implies(algorithm, adaptive):
    assert fabric_intent({"routing_algorithm": algorithm}).adaptive_routing is adaptive
