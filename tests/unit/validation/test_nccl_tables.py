import contextlib
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.records import dump
from tests.unit.validation.judged import BY_NAME, finding, judged
from tests.unit.validation.outputs import GIB, INFINIBAND, LAYOUTS, TCP, banner, info, nccl, nccl_json, table, warn

PREFIXES = ("", "0: ", " 12: ", "[1,0]<stdout>:", "[0] ", "gpu1: ", "2026-01-02T03:04:05.678Z ", "[pod/job-0/mpi] ")
HEALTHY = nccl(INFINIBAND)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("prefix", PREFIXES)
def test_every_layout_gives_the_same_figures_behind_every_prefix(layout, prefix):
    lines = [prefix + line for line in nccl(INFINIBAND, layout=layout)]
    report = judged(lines)
    [run] = report.facts["runs"]
    assert (run["collective"], run["ranks"], run["avg_busbw"], run["peak_busbw"]) == ("all_reduce", 16, 101.5, 360)
    assert (len(run["curve"]), report.exit_code, BY_NAME["nccl-run"].recognise(lines)) == (6, 0, 2)


def test_timestamps_after_a_row_are_not_figures():
    lines = [f"{line}  2026-01-02 03:04:05" if line[0] == " " else line for line in HEALTHY]
    assert judged(lines).facts == judged(HEALTHY).facts


@pytest.mark.parametrize("fields", [5, 9])
@pytest.mark.parametrize("prefix", ["", "0: "])
@pytest.mark.parametrize(
    "intruder",
    [
        [info("Connected all trees")],
        [info("Connected all trees", host="8h200-2")],
        ["[2026-01-02 03:04:05] " + info("Connected all trees")],
        ["[1780689612.938806] [gpu1:29:1] parser.c:2359 UCX  WARN  unused environment variable"],
        ["", warn("SHARP int8 Datatypes not supported")],
    ],
)
def test_a_row_torn_by_a_log_line_is_put_together(fields, prefix, intruder):
    whole = [line.replace("gpu2", "8h200-2") for line in HEALTHY]
    *head, last, bounds, average = whole
    words = last.split()
    torn = [" ".join(words[:fields]) + intruder[0], *intruder[1:], "  " + " ".join(words[fields:])]
    report = judged([prefix + line for line in [*head, *torn, bounds, average]])
    assert (report.facts, report.exit_code) == (judged(whole).facts, 0)


def test_no_cut_before_the_footer_passes():
    for length in range(1, len(HEALTHY)):
        assert judged(HEALTHY[:length]).exit_code == 4
        assert judged(HEALTHY + HEALTHY[:length]).exit_code == 4


@pytest.mark.parametrize(
    ("last", "exit_code"),
    [
        ("# nccl-tests version 2.18.3 nccl-headers=22903 nccl-library=22903", 4),
        ("+ srun -N 4 all_reduce_perf -b 8 -e 8G -f 2", 4),
        ("# Collective test sta", 4),
        ("+ grep Avg all_reduce_perf.log", 0),
        ("# Collective test concluded: all_reduce_perf", 0),
    ],
)
def test_a_second_run_that_never_reaches_its_banner_is_seen(last, exit_code):
    assert judged([*HEALTHY, last]).exit_code == exit_code
    assert judged([*HEALTHY, last, *HEALTHY]).exit_code == 0


def test_a_table_that_breaks_off_is_not_saved_by_the_next_ones_footer():
    report = judged(table()[:-3] + table())
    assert [run["complete"] for run in report.facts["runs"]] == [False, True]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace("0 OK", "32 FAILED"),
        lambda text: text.replace("360.00  0\n", "360.00  1.2e+07\n", 1),
        lambda text: text.replace("101.5 ", "101.5 FAILED"),
        lambda text: text + "\ngpu2: Test NCCL failure common.cu:780 'remote process exited'",
        lambda text: text + "\nsrun: error: gpu2: task 9: Killed",
        lambda text: text + "\nslurmstepd: error: *** STEP 7.0 ON gpu1 CANCELLED AT 03:04 DUE TO TIME LIMIT ***",
        lambda text: text + "\nmpirun noticed that process rank 3 with PID 9 on node gpu1 exited on signal 9",
        lambda text: text + "\n" + warn("NET/IB: Got completion from peer 192.0.2.2<1> with status=12 opcode=0"),
    ],
)
def test_a_failure_anywhere_fails_the_run(spoil):
    assert finding(judged(spoil("\n".join(HEALTHY)).split("\n")), "run").status == "fault"


@pytest.mark.parametrize(
    "lines",
    [
        [line for pair in zip(nccl(nodes=1), nccl(nodes=1), strict=True) for line in pair],
        ["+ srun -N2 --ntasks-per-node=1 all_reduce_perf -g 8", *nccl(nodes=1), *nccl(nodes=1)],
        [*banner(nodes=1, gpus=1), *table(busbw=0.001)],
    ],
)
def test_copies_that_never_formed_one_job_fail(lines):
    report = judged(lines)
    assert report.exit_code == 3
    assert "MPI=1" in report.findings[0].fix


@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_rank_that_fails_before_the_banner_is_no_second_run(at):
    lines = banner()
    lines.insert(at, "gpu2: Test CUDA failure common.cu:321 'unknown error'")
    assert finding(judged(lines), "run").message == "The run failed."


def test_each_table_has_its_own_log():
    report = judged(nccl(TCP, busbw=3.0) + nccl(INFINIBAND, collective="alltoall", busbw=80.0))
    assert [(run["collective"], run["transport"]) for run in report.facts["runs"]] == [
        ("all_reduce", "socket"),
        ("alltoall", "ib"),
    ]
    assert (report.facts["transport"], report.exit_code) == ("socket", 3)


def test_log_lines_that_come_after_the_footer_count():
    assert judged(nccl() + TCP).facts["transport"] == "socket"


@pytest.mark.parametrize(("busbw", "status"), [(360.0, "ok"), (180.0, "fault")])
def test_large_messages_are_judged_and_not_the_average(busbw, status):
    verdict = finding(judged(nccl(INFINIBAND, busbw=busbw), validate_link_gbps=400), "bandwidth")
    assert (verdict.status, verdict.expected) == (status, "at least 260.0 GB/s (65% of 8 x 400 Gb/s)")


def test_groups_of_a_split_run_share_the_rails():
    lines = [line.replace("Group  0", f"Group {at % 8}") for at, line in enumerate(nccl(INFINIBAND, busbw=45.0))]
    assert judged(lines, validate_link_gbps=400).exit_code == 0


def test_a_footer_that_a_script_repeats_is_no_second_copy():
    assert judged([*HEALTHY, HEALTHY[-1]]).exit_code == 0


def test_the_sites_own_mark_outranks_the_link_rate():
    assert judged(HEALTHY, validate_link_gbps=400, validate_min_busbw="400").exit_code == 3


def test_small_messages_alone_prove_nothing():
    assert finding(judged(nccl(INFINIBAND, sizes=(8, 2**20))), "bandwidth").status == "unknown"


def test_slow_small_messages_get_their_own_next_step():
    assert "latency" in finding(judged(nccl(INFINIBAND, latency=900)), "latency").fix


@pytest.mark.parametrize(
    ("collective", "figures", "status"),
    [("all_reduce", (470, 360, 340), "ok"), ("all_reduce", (370, 360, 175), "fault"), ("alltoall", (86, 50, 48), "ok")],
)
def test_a_gentle_decline_is_told_from_a_collapse(collective, figures, status):
    runs = [nccl(collective=collective, nodes=2 << step, busbw=figure) for step, figure in enumerate(figures)]
    assert finding(judged([line for run in runs for line in run]), "scaling").status == status


def test_simulated_figures_say_so():
    report = judged(["# SIMULATED: by a stand-in", *HEALTHY])
    assert report.facts["simulated"]
    assert all(each.message.startswith("Simulated: ") for each in report.findings)


@pytest.mark.parametrize("indent", [None, 1])
def test_json_gives_the_facts_and_keeps_its_environment_to_itself(indent):
    lines = json.dumps(json.loads(nccl_json()), indent=indent).split("\n")
    report = judged(lines)
    [run] = report.facts["runs"]
    assert (run["collective"], run["ranks"], run["peak_busbw"], report.exit_code) == ("all_reduce", 16, 356.25, 0)
    assert BY_NAME["nccl-run"].recognise(lines) == 2
    assert "hunter2" not in json.dumps(dump(report))


@pytest.mark.parametrize(
    ("text", "exit_code"),
    [
        (nccl_json().replace("bandwidth", "bandwidith"), 0),
        (nccl_json(out_of_bounds={"count": 3, "okay": "false"}), 3),
        (nccl_json(average_bus_bandwidth={"bandwidth": 9, "okay": "false"}), 3),
        (nccl_json(errors=["remote process exited"]), 3),
        (nccl_json(errors=["Cannot initialize CollNet, using point-to-point network instead"]), 3),
        (nccl_json().replace('"nwrong": 0.0', '"nwrong": 7.0'), 3),
        (nccl_json(out_of_bounds=None, average_bus_bandwidth=None), 4),
        (nccl_json()[:-40], 4),
    ],
)
def test_json_verdicts(text, exit_code):
    assert judged([text]).exit_code == exit_code


JSON_VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["size", "devices", "in_place", "bus_bw"]), inner)
    ),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(["args", "config", "results", "out_of_bounds", "errors"]), JSON_VALUES))
def test_odd_json_is_judged_or_refused(changed):
    with contextlib.suppress(InputError):
        assert json.dumps(dump(judged([nccl_json(**changed)])), allow_nan=False)


@given(st.lists(st.tuples(st.sampled_from(HEALTHY), st.integers(0, 120), st.text(max_size=8)), max_size=40))
def test_no_jumble_with_a_tcp_line_passes(pieces):
    lines = [line[:cut] + noise for line, cut, noise in pieces]
    report = judged([*lines[::2], TCP[1], *lines[1::2]])
    assert report.exit_code == 3
    assert json.dumps(dump(report), allow_nan=False)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_log():
    def peak(runs):
        tracemalloc.start()
        report = judged(line for index in range(runs) for line in (HEALTHY if index < runs - 1 else nccl(TCP)))
        assert report.exit_code == 3
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1800) < 1.3 * peak(600)


def test_a_table_of_endless_sizes_keeps_its_largest():
    [run] = judged(nccl(sizes=range(GIB, GIB + 1000))).facts["runs"]
    assert len(run["curve"]) <= 256
    assert run["curve"][-1][0] == GIB + 999
