import pytest

from railwright.inspection.judging import inspect_files


@pytest.fixture
def pasted(tmp_path):
    """Inspect these lines, as one file."""

    def run(lines, kind=None, **variables):
        (tmp_path / "paste").write_text("".join(f"{line}\n" for line in lines))
        return inspect_files([str(tmp_path / "paste")], kind, variables)

    return run
