import os
import subprocess

import pytest

from tests.lab.harness import CHECKOUT, environment


@pytest.mark.parametrize("scenario", ["default", "roles"])
def test_scenario(scenario, tmp_path):
    variables = environment() | {"MOLECULE_EPHEMERAL_DIRECTORY": os.fspath(tmp_path)}
    command = ["molecule", "test", "--scenario-name", scenario]
    result = subprocess.run(
        command, cwd=CHECKOUT, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-3000:]
    assert "Require redirection off on the bridge above each GPU" in result.stdout
