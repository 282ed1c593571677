"""Fuzz the parsers in readers.py. From the top of the checkout:

    pip install -r requirements/fuzz.txt
    python -m tests.fuzz.other_parsers CORPUS -max_total_time=600 -max_len=4096 -timeout=10

An input's first line names its reader. Each reader's example is put into CORPUS as a start.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["railwright", "ansible_collections"]):
    from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
    from tests.fuzz.readers import READERS


def feed(path, data):
    name, _, content = data.partition(b"\n")
    if found := READERS.get(name.decode(errors="replace")):
        read, _ = found
        path.write_bytes(content)
        with contextlib.suppress(InputError):
            read(path)


def seed(corpus):
    corpus.mkdir(exist_ok=True)
    for name, (_, example) in READERS.items():
        (corpus / name).write_bytes(name.encode() + b"\n" + example)


if __name__ == "__main__":
    seed(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda data: feed(Path(folder, "input"), data))
        atheris.Fuzz()
