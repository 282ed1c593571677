"""Keys that protect a fabric against the programs that Railwright reads it with."""

import json

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.opensm.fabric import assess_managers
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.protection import IBDIAG_CONF, MFT_CONF
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.opensm_turns import plan_turns
from tests.unit.opensm.manager_host import CONFIG, NVIDIA, ManagerHost
from tests.unit.opensm.test_host import SITE, apply, look

DEFAULTS = {
    **NVIDIA,
    "sa_key": "0x0000000000000001",
    "m_key_protection_level": "0",
    "m_key_per_port": "FALSE",
    "vs_key_enable": "0",
    "sa_enhanced_trust_model": "FALSE",
}
ONE_KEY = {"secrets": ["m_key 0x0123feed"], "options": {"m_key_protection_level": 2}}


def advice(host, **declared):
    return [each for each in look(host, **declared).assessment.findings if each.check == "opensm.lockout"]


@pytest.mark.parametrize(
    ("declared", "settings"),
    [
        (ONE_KEY, [f"`m_key=KEY` in {IBDIAG_CONF}", f"`mkey_enable = yes` in {MFT_CONF}"]),
        ({"options": {"m_key_per_port": True}}, ["only one M_Key", "`mkey_enable = yes`"]),
        ({"options": {"vs_key_enable": True}}, ["`vskey_enable = yes`"]),
        ({"options": {"sa_enhanced_trust_model": True}}, ["`sa_key=KEY`"]),
        ({"secrets": ["m_key 0x0123feed", "sa_key 7"], "options": {"m_key_protection_level": 1}}, []),
    ],
)
def test_a_key_that_locks_railwright_out_is_explained_before_it_is_written(tmp_path, declared, settings):
    host = ManagerHost(tmp_path, SITE, DEFAULTS)
    host.path(CONFIG).chmod(0o600)
    preview = apply(host, check_mode=True, **declared)
    warnings = plan_turns({"a": preview}, ["a"])["warnings"]
    for warning, setting in zip(warnings, settings, strict=True):
        assert "takes effect, Railwright cannot" in warning
        assert setting in warning
    assert "feed" not in json.dumps(preview)


def test_nothing_is_asked_for_that_the_programs_have_already(tmp_path):
    host = ManagerHost(tmp_path, SITE, DEFAULTS)
    host.write_text(IBDIAG_CONF, "#sa_key=0x5\nm_key=0x123feed\n")
    host.write_text(MFT_CONF, "mkey_enable = yes\nsm_config_dir = /var/cache/opensm/\n")
    assert advice(host, **ONE_KEY) == []
    assert [each.subject for each in advice(host, **{**ONE_KEY, "secrets": ["m_key 9"]})] == ["m_key"]


def test_a_new_sa_key_locks_out_a_saquery_that_has_the_old_one(tmp_path):
    host = ManagerHost(tmp_path, SITE, DEFAULTS)
    host.write_text(IBDIAG_CONF, "sa_key=0x1\n")
    assert (advice(host), [each.subject for each in advice(host, secrets=["sa_key 7"])]) == ([], ["sa_key"])


def test_a_query_that_fails_on_a_protected_fabric_says_what_to_set(tmp_path):
    text = SITE + "m_key 0x0123feed\nm_key_protection_level 2\nsa_enhanced_trust_model TRUE\n"
    host = ManagerHost(tmp_path, text, DEFAULTS)
    examined = look(host, routing_algorithm="ar_updn")
    (roots,) = [each for each in examined.assessment.findings if each.blocks]
    (listing,) = assess_managers(host, examined.seen).findings
    assert (roots.status, listing.status) == ("unknown", "unknown")
    assert "`m_key=KEY`" in roots.message
    assert "`sa_key=KEY`" in listing.fix
    assert all(each.message.startswith("Because of") for each in advice(host))
