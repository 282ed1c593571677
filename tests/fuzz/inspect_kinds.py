"""Fuzz every kind of file that `railwright inspect` reads. Anything but a report or a refusal is a finding.

    pip install -r requirements/fuzz.txt
    python tests/fuzz/inspect_kinds.py CORPUS [FOLDER OF REAL FILES]... -max_total_time=600 -max_len=16384 -timeout=10

Each input goes to the kinds that recognise it, and to one more, as if named with --kind. Then it is
split into its parts, as it is without --kind.
"""

import contextlib
import json
import sys
import tempfile
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["railwright", "ansible_collections"]):
    from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
    from railwright.inspection.judging import inspect_file, known_kinds
    from railwright.inspection.reading import opened
    from railwright.reporting import document, junit, text

    KINDS = list(known_kinds().values())


def not_json(constant):
    raise AssertionError(f"{constant} is not JSON")


def inspect(path, data):
    path.write_bytes(data)
    try:
        with opened(str(path)) as source:
            first_lines = source.first_lines()
    except InputError:
        return
    named = KINDS[zlib.crc32(data) % len(KINDS)]
    for kind in (*KINDS, None):
        if kind is None or kind.recognise(first_lines) or kind is named:
            with contextlib.suppress(InputError):
                report = inspect_file(str(path), kind, {})
                assert report.findings, f"{report.kind} passed a file without checking anything"
                json.loads(document.render(report), parse_constant=not_json)
                text.render(report).encode()
                junit.render(report).encode()


if __name__ == "__main__":
    with tempfile.NamedTemporaryFile() as saved:
        atheris.Setup(sys.argv, lambda data: inspect(Path(saved.name), data))
        atheris.Fuzz()
