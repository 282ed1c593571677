"""What the controller makes of a host's output. A shell takes the place of ssh."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.direct import MARK
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.logins import Login, NeedsModuleError
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.results import answer_in
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.requests import Request
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.direct.exchange import ask
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.direct.script import Scripts

SCRIPTS = Scripts()
REFUSED = "echo 'ssh: connect to host n1 port 22: Connection refused' >&2; exit 255"


def says(text):
    return f"printf '\\n%s\\n' '{MARK}{text}'"


WHOLE = says('{"result": {"findings": [], "facts": {"line": "sm_key 7"}}}')


def asked(script, timeout=60, retries=False, secrets=()):
    return ask(Login(["sh", "-c", script], retries), Request("node", {}, secrets), timeout, SCRIPTS)


def test_a_login_may_print_before_and_after_the_answer():
    assert asked(f"printf 'Welcome \\377{{'; {WHOLE}; echo Goodbye") == asked(WHOLE) != {}


def test_secrets_are_blanked_out_as_by_the_module():
    assert "sm_key 7" in str(asked(WHOLE))
    assert "sm_key 7" not in str(asked(WHOLE, secrets=["sm_key 7"]))


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("true", "no answer: exit status 0"),
        ("echo 'sudo: a password is required' >&2; exit 1", "a password is required"),
        (says('{"result": {"findings": ['), "not whole"),
        (says("7"), "not whole"),
        (f"{WHOLE}; exit 255", "no answer"),
        (says('{"refused": "The login is not root."}'), "not root"),
        (says('{"missing": true}'), "did not take the reader"),
        ("echo mux_client_hello_exchange: write packet: Broken pipe >&2; exit 255", "Broken pipe"),
    ],
)
def test_an_answer_that_is_not_whole_is_left_to_the_module(script, reason):
    with pytest.raises(NeedsModuleError, match=reason):
        asked(script)


def test_a_host_that_is_down_or_hung_is_not_tried_again():
    assert answer_in(asked(REFUSED)).silence.reason == "Unreachable: Connection refused."
    assert answer_in(asked("exec sleep 60", timeout=1)).silence.is_hung


def test_a_site_that_retries_connections_keeps_its_retries():
    with pytest.raises(NeedsModuleError):
        asked(REFUSED, retries=True)


def test_a_time_limit_of_zero_is_none_as_for_a_task():
    assert asked(WHOLE, timeout=0) == asked(WHOLE)
