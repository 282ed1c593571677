from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.lab.harness import running_lab


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.lab)


@pytest.fixture
def start_lab():
    """Call it with `LabOptions` fields; the labs are removed when the test ends."""
    with ExitStack() as labs:
        yield lambda **options: labs.enter_context(running_lab(**options))
