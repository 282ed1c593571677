import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.nccl.assess import judge_text
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.lint import Context
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.reading import effective, read_integer

AWKWARD = {
    "NCCL_SOCKET_IFNAME=lo": {"NCCL_SOCKET_IFNAME": "lo"},
    "T_TWICE=1\nT_TWICE=2": {"T_TWICE": "1"},
    "export T_EXPORT=1": {"export T_EXPORT": "1"},
    "T_SPACES = 1": {"T_SPACES ": " 1"},
    " T_INDENT=1": {" T_INDENT": "1"},
    'T_QUOTES="x"': {"T_QUOTES": '"x"'},
    "T_COMMENT=x # why": {"T_COMMENT": "x # why"},
    "#T_OFF=1": {},
    "T_BARE": {},
    "T_EMPTY=": {"T_EMPTY": ""},
    "T_EXACT==mlx5_0": {"T_EXACT": "=mlx5_0"},
    "T_HOME=$HOME": {"T_HOME": "$HOME"},
    "T_CRLF=x\r": {"T_CRLF": "x"},
    f"T_LONG={'x' * 2000}": {"T_LONG": "x" * 1023},
}
NODE = Context(
    devices=["mlx5_0", "mlx5_1", "mlx5_10"],
    rails=["mlx5_0", "mlx5_1"],
    adaptive_levels=[1],
    file_exists=lambda path: False,
)
ASK_LIBNCCL = """
import ctypes, json, sys
ctypes.CDLL(sys.argv[1]).ncclGetUniqueId(ctypes.create_string_buffer(128))
environ, entries = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ"), []
while environ[len(entries)]:
    entries.append(environ[len(entries)].decode())
print(json.dumps(dict(entry.split("=", 1) for entry in entries)))
"""


def test_lines_are_read_as_nccl_reads_them():
    assert effective("\n".join(AWKWARD)) == {name: value for found in AWKWARD.values() for name, value in found.items()}


@pytest.mark.slow
def test_the_real_libnccl_reads_them_alike(tmp_path):
    library = os.environ.get("RAILWRIGHT_LIBNCCL")
    if not library:
        pytest.skip("RAILWRIGHT_LIBNCCL does not name a libnccl.so.2 of release 2.30 or later")
    conf = tmp_path / "nccl.conf"
    conf.write_bytes("\n".join(AWKWARD).encode())
    command = [sys.executable, "-c", ASK_LIBNCCL, library]
    output = subprocess.check_output(command, env={"NCCL_CONF_FILE": str(conf)}, timeout=300)
    found = {name: value for name, value in json.loads(output.splitlines()[-1]).items() if "T_" in name}
    assert found == effective("\n".join(AWKWARD))


@pytest.mark.parametrize(
    ("value", "number"), [('"22"', 0), ("true", 0), ("64M", 64), ("022", 18), ("0x10", 16), (" -2", -2), ("08", 0)]
)
def test_integers_are_read_as_strtoll_reads_them(value, number):
    assert read_integer(value)[0] == number


@pytest.mark.parametrize(
    ("line", "check", "status", "words"),
    [
        ("NCCL_NET_BUFFER_SIZE=67108864", "variable", "advice", "NCCL_BUFFSIZE"),
        ("NCCL_IB_TIMOUT=22", "variable", "advice", "Did you mean NCCL_IB_TIMEOUT?"),
        ("nccl_debug=WARN", "variable", "advice", "Did you mean NCCL_DEBUG?"),
        ("NCCL_TREE_THRESHOLD=0", "variable", "advice", "after 2.4"),
        ("NCCL_IB_ADAPTIVE_ROUTING=2", "value", "advice", "acts as 1"),
        ("NCCL_IB_TIMEOUT=27", "value", "advice", "about an hour"),
        ("NCCL_IB_TIMEOUT=0", "value", "fault", "forever"),
        ("NCCL_NET_SHARED_BUFFERS=1", "value", "advice", "already the default"),
        ("NCCL_IB_DISABLE=1", "value", "fault", "TCP"),
        ("NCCL_NET=Socket", "value", "fault", "TCP"),
        ("NCCL_NET_GDR_LEVEL=LOC", "value", "fault", "GPUDirect"),
        ("NCCL_COLLNET_ENABLE=true", "value", "fault", "number 0"),
        ("NCCL_IB_SL=0", "value", "fault", "adaptively"),
        ("NCCL_GRAPH_FILE=/opt/graph.xml", "value", "fault", "not on this node"),
        ("NCCL_P2P_DISABLE=1", "value", "advice", "debugging"),
        ("NCCL_DEBUG=INFO", "value", "advice", "debugging"),
        ("NCCL_IB_HCA=mlx5_1", "value", "advice", "prefix"),
        ("NCCL_IB_HCA=^mlx5", "value", "fault", "selects no adapter"),
        ("NCCL_IB_HCA==mlx5_0,=mlx5_1", "value", "fault", "stray"),
        ("NCCL_IB_HCA==mlx5_0:1", "value", "advice", "does not select exactly"),
        ("NCCL_IB_HCA=", "value", "fault", "names no device"),
        ("export NCCL_DEBUG=WARN", "syntax", "fault", "export"),
        ("NCCL_DEBUG = WARN", "syntax", "fault", "spaces"),
        ('NCCL_DEBUG="WARN"', "syntax", "fault", "quotes"),
        ("NCCL_DEBUG=WARN # quiet", "syntax", "fault", "comment"),
        ("NCCL_DEBUG=WARN\nNCCL_DEBUG=INFO", "syntax", "fault", "first"),
        ("NCCL_DEBUG=WARN\r\n", "syntax", "fault", "CRLF"),
        ("\ufeffNCCL_DEBUG=WARN", "syntax", "fault", "byte-order"),
        ("UCX_TLS=rc\rNCCL_DEBUG=WARN", "syntax", "fault", "as one line"),
        ("NCCL_DEBUG=WARNING", "value", "advice", "does not know this NCCL_DEBUG level"),
        ("NCCL_DEBUG WARN", "syntax", "fault", "no equals"),
    ],
)
def test_each_mistake_gets_one_finding_that_explains_it(line, check, status, words):
    (finding,) = (finding for finding in judge_text(line, NODE) if finding.status != "ok")
    assert (finding.check, finding.status) == (f"nccl.{check}", status)
    assert words in finding.message


def test_sound_settings_pass():
    text = "# ours\nNCCL_IB_HCA=^=mlx5_10\nNCCL_IB_TIMEOUT=22\nNCCL_IB_SL=1\nNCCL_DEBUG=WARN\nUCX_TLS=rc\n"
    assert {finding.status for finding in judge_text(text, NODE)} == {"ok"}


@given(st.lists(st.tuples(st.sampled_from(["NCCL_IB_HCA=", "NCCL_IB_TIMEOUT=", "NCCL_IB_RETRY_CNT=", ""]), st.text())))
def test_any_text_gets_a_verdict_from_each_check(lines):
    findings = judge_text("\n".join(name + value for name, value in lines), NODE)
    assert {finding.check for finding in findings} == {"nccl.syntax", "nccl.variable", "nccl.value"}
