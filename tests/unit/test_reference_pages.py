import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def pages():
    return runpy.run_path(str(ROOT / "scripts" / "generate_reference.py"))["pages"]()


@pytest.mark.parametrize("page", ["variables.md", "checks.md", "command-line.md"])
def test_the_page_is_current(pages, page):
    assert (ROOT / "docs" / page).read_text(encoding="utf-8") == pages[page], "Run scripts/generate_reference.py"
