"""Every form that release 0.1.0 accepts is accepted with the same meaning. record.py wrote them down from it."""

import importlib
import json
from types import SimpleNamespace

import pytest
from ansible.module_utils.testing import patch_module_args

from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import (
    VariablesModule,
    options_in,
    unknown_settings,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import (
    role_names,
    role_options,
    role_table,
)
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.settings import (
    fabric_settings,
    host_settings,
    scheduler_settings,
)
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.firmware import intent_of
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey import settings as drift
from tests.unit.compatibility.forms import FORMS, HOME, RECORDS, options_for, used_alone, written_down
from tests.unit.compatibility.interface import module_arguments
from tests.unit.test_lint import site_with

ACCEPTED, UNDECLARED, INI_OPTIONS = (
    json.loads((RECORDS / f"{name}.json").read_text()) for name in ("forms", "undeclared", "ini-options")
)
MODULE_OPTIONS = [
    line.split()[1::2] for line in (RECORDS / "interface.txt").read_text().splitlines() if " takes " in line
]
PLUGINS = "ansible_collections.railwright.fabric.plugins"
UFM_FIELDS = ("host", "port", "user", "password", "token", "ca_path", "fingerprint")


def settings_of(role, options):
    site = Site({f"{role}_{name}": value for name, value in options.items()})
    if role == "drift":
        return [SimpleNamespace(**drift.options(site))]
    if role == "firmware":
        settings, ssh, ufm = intent_of(site)
        return [settings, ssh, SimpleNamespace(ufm=ufm and {name: getattr(ufm, name) for name in UFM_FIELDS})]
    if role == "rollout":
        return [fabric_settings(site), host_settings(site), scheduler_settings(site)]
    package = importlib.import_module(f"{PLUGINS}.module_utils.{'validation' if role == 'validate' else role}.settings")
    return [package.parse_settings(site.declared(role_table(role)))]


def meaning(role, options):
    """Each field that the release had. None if the options are refused."""
    try:
        records = settings_of(role, options)
    except InputError:
        return None
    return {
        field: written_down(next(getattr(record, field) for record in records if hasattr(record, field)))
        for field in UNDECLARED[role]
    }


@pytest.fixture(autouse=True)
def _home(monkeypatch, request):
    if "slow" not in request.keywords:
        monkeypatch.setenv("HOME", HOME)


@pytest.mark.parametrize("role", UNDECLARED)
def test_the_defaults_are_the_releases(role):
    assert meaning(role, {}) == UNDECLARED[role]


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_variable_takes_and_refuses_what_it_did(name):
    role = name.partition("_")[0]
    for place, form in enumerate(FORMS):
        changes = ACCEPTED[name].get(str(place))
        then = None if changes is None else {**UNDECLARED[role], **changes}
        assert meaning(role, options_for(role, name, form)) == then, form


@pytest.mark.parametrize("module", sorted({module for module, _ in MODULE_OPTIONS}))
def test_a_module_hands_each_form_to_its_parser_as_it_was_given(module):
    spec = module_arguments(module)
    variables = getattr(importlib.import_module(f"{PLUGINS}.modules.{module}"), "OPTIONS", {})
    assert [name for name in spec if spec[name].get("type") == "raw" and name not in variables] == []
    for form in FORMS if variables else ():
        given = dict.fromkeys(variables, form)
        for arguments in (given, {"settings": given}):
            with patch_module_args({**arguments, "_ansible_no_log": True}):
                options = options_in(VariablesModule(spec).params)
            assert written_down({name: options.get(name) for name in variables}) == written_down(given)


def test_a_misspelt_key_in_settings_is_refused(capsys):
    with patch_module_args({"settings": {"polcy": "auto"}, "_ansible_no_log": True}), pytest.raises(SystemExit):
        VariablesModule(module_arguments("acs"))
    assert "there is no option polcy" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("module", "role"),
    [
        *((name, name) for name in ("acs", "gpudirect", "nccl", "opensm", "sharp")),
        ("hca_firmware_info", "firmware"),
        ("sharp_hello", "sharp"),
        ("topology_info", "topology"),
    ],
)
def test_what_a_role_passes_whole_is_accepted(module, role):
    site, _ = site_with()
    assert unknown_settings(module_arguments(module), role_options(role, site.of("sm1"))) == []


@pytest.mark.slow
def test_ansibles_own_validation_of_a_role_lets_every_form_through(tmp_path):
    """Host N has the Nth form that each variable accepts."""
    forms = {name: [FORMS[int(place)] for place in accepted] for name, accepted in ACCEPTED.items()}
    hosts = {
        f"host{number}": {name: each[number] for name, each in forms.items() if number < len(each)}
        for number in range(max(map(len, forms.values())))
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    assert set(used_alone(role_names(), tmp_path / "hosts.json", [])) == set(hosts)


@pytest.mark.slow
def test_roles_used_alone_get_from_an_ini_file_what_they_did():
    """With every role in the play, so that a default of one would show in the host that declares nothing."""
    now = used_alone(role_names(), RECORDS / "hosts.ini", list(UNDECLARED))
    for host, roles in INI_OPTIONS.items():
        for role, then in roles.items():
            assert written_down({name: now[host][role][name] for name in then}) == written_down(then), (host, role)
    assert now["nothing"]["acs"] == dict.fromkeys(now["nothing"]["acs"])
