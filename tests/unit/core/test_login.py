"""A real login, as nobody where the tests run as root."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError
from ansible_collections.railwright.fabric.plugins.module_utils.core.login import Login


@pytest.mark.parametrize("interactive", [False, True])
def test_a_login_gives_its_own_environment(monkeypatch, interactive):
    monkeypatch.setenv("NCCL_OF_THE_READER", "1")
    login = Login("nobody", "/bin/bash")
    environment = login.environment(interactive=interactive)
    assert (environment["USER"], "NCCL_OF_THE_READER" in environment) == (login.user, False)
    assert (login.can_read("/etc/passwd"), login.can_read("/nowhere")) == (True, False)


def test_a_shell_that_runs_no_command_gives_no_environment():
    with pytest.raises(HostError, match="ends the shell"):
        Login("nobody", "/bin/true").environment(interactive=False)
