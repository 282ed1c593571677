import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """Real files from other people's clusters, which the project does not ship."""
    folder = os.environ.get("RAILWRIGHT_SAMPLES")
    if not folder:
        pytest.skip("RAILWRIGHT_SAMPLES does not name a folder of sample files")
    return Path(folder)
