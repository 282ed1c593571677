import contextlib
import gzip
import io
import os
import sys
import threading
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from railwright.inspection.kind import MEBIBYTE
from railwright.inspection.reading import HEAD_BYTES, LINE_LIMIT, opened

LINES = ["CA 'mlx5_0'", "\tState: Active", "", "\tRate: 400 \u00b5"]
TEXT = "\n".join(LINES) + "\n"
FORMS = {
    "plain": TEXT.encode(),
    "no last ending": TEXT.rstrip().encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "terminal recording": TEXT.replace("\n", "\r\r\n").encode(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "powershell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": TEXT.encode("utf-16-le"),
    "utf-16 big-endian": TEXT.encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "colour": ("\x1b]0;root@sm01\x07" + TEXT.replace("Active", "\x1b[1;32mActive\x1b(B\x1b[m\x1b[K")).encode(),
    "from a web page": TEXT.replace(" ", "\u00a0").encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip of powershell": gzip.compress(TEXT.encode("utf-16")),
    "log truncated under its writer": b"\0" * 5000 + TEXT.encode(),
}


def zipped():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("ibstat.txt", TEXT)
    return archive.getvalue()


def read(path, limit=MEBIBYTE):
    with opened(str(path)) as source:
        source.take(limit, "this kind")
        return list(source.lines())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "saved"

    def save(data):
        path.write_bytes(data)
        return path

    return save


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_lines(saved, form):
    assert read(saved(FORMS[form])) == LINES


def test_raw_is_unzipped_and_otherwise_untouched(saved):
    with opened(str(saved(gzip.compress(FORMS["powershell"])))) as source:
        source.take(MEBIBYTE, "this kind")
        assert source.raw() == FORMS["powershell"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_can_be_read_twice(monkeypatch, pack):
    lines = [os.urandom(40).hex() for _ in range(HEAD_BYTES // 30)]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack("\n".join(lines).encode()))))
    with opened("-") as source:
        source.take(MEBIBYTE, "this kind")
        assert list(source.lines()) == list(source.lines()) == lines


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n\n", "empty"),
        (gzip.compress(b""), "empty"),
        (b"\0" * 4096, "binary"),
        (bytes(range(256)) * 8, "binary"),
        (zipped(), "zip archive"),
        (gzip.compress(TEXT.encode())[:-9], "cut off"),
        (b"\x1f\x8b" + b"x" * 30, "damaged"),
        (b"line\n" * MEBIBYTE, "larger than 1 MiB"),
        (gzip.compress(b"line\n" * MEBIBYTE), "larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_gets_one_line_that_names_the_file(saved, data, reason):
    path = saved(data)
    with pytest.raises(InputError, match=reason) as refusal:
        read(path)
    assert str(refusal.value).startswith(f"{path}: ")
    assert "\n" not in str(refusal.value)


def test_a_folder_and_a_missing_file_are_named(tmp_path):
    with pytest.raises(InputError, match="Is a directory"):
        read(tmp_path)
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent")


def test_a_refusal_that_quotes_the_file_cannot_move_the_cursor(saved):
    with pytest.raises(InputError) as refusal, opened(str(saved(FORMS["plain"]))):
        raise InputError("Line 1 is \x1b[2J\n.")
    assert str(refusal.value).isprintable()


def test_an_endless_pipe_is_refused_at_the_limit(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)

    def write_for_ever():
        with contextlib.suppress(BrokenPipeError), pipe.open("wb") as stream:
            while True:
                stream.write(b"y" * 65536)

    threading.Thread(target=write_for_ever, daemon=True).start()
    with pytest.raises(InputError, match="larger than"):
        read(pipe)


def test_a_long_line_is_cut_unless_it_is_a_document(saved):
    document = '{"a": "' + "x" * 3 * LINE_LIMIT + '"}'
    assert read(saved(f"{'x' * 3 * LINE_LIMIT}\r\nnext\n{document}\n".encode())) == ["x" * LINE_LIMIT, "next", document]


@given(st.binary(max_size=200), st.sampled_from([b"", b"\x1f\x8b\x08", b"\xff\xfe", b"text " * 900]))
def test_any_bytes_give_clean_lines_or_a_refusal(saved, data, start):
    with contextlib.suppress(InputError):
        assert not any(set(line) & set("\r\n\0") for line in read(saved(start + data)))
