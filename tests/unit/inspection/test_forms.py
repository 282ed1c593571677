"""Every real sample, saved as people save files, gets the verdict that it gets as it is."""

import gzip

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from railwright.inspection.judging import inspect_files

pytestmark = pytest.mark.slow

FORMS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "colour": lambda text: "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines()).encode(),
    "tabs as spaces": lambda text: text.expandtabs().encode(),
    "tabs as one space": lambda text: text.replace("\t", " ").encode(),
    "tabs deleted": lambda text: text.replace("\t", "").encode(),
    "in a frame": lambda text: "".join(f"\u2502 {line:100} \u2502\n" for line in text.splitlines()).encode(),
    "title and prompt": lambda text: f"From Tuesday\n\n[root@sm01 ~]# cat saved\n{text}\n[root@sm01 ~]# ".encode(),
}
# The real program would misread these in most forms, which is a finding.
CONFIG_FILES = ("opensm-conf", "nccl-conf", "sharp-conf")


def verdict(path):
    try:
        report = inspect_files([str(path)], None, {})
    except InputError:
        return None
    return report.kind, report.facts, [(each.check, each.status, each.host, each.subject) for each in report.findings]


@pytest.fixture(scope="module")
def verdicts(samples):
    found = {path: verdict(path) for path in sorted(samples.rglob("*")) if path.is_file()}
    return {path: result for path, result in found.items() if result}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_changes_no_verdict(verdicts, tmp_path, form):
    differing = []
    for path, expected in verdicts.items():
        if form == "gzip" or expected[0] not in CONFIG_FILES:
            (tmp_path / "saved").write_bytes(FORMS[form](path.read_text(encoding="utf-8", errors="replace")))
            differing += [path.name] if verdict(tmp_path / "saved") != expected else []
    assert len(verdicts) > 50
    assert differing == []
