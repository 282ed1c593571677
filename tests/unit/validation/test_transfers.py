import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from tests.unit.validation.judged import finding, judged
from tests.unit.validation.outputs import osu, perftest


@pytest.mark.parametrize(
    ("kind", "lines", "peak", "status"),
    [
        ("osu", osu(45000), 45, "ok"),
        ("osu", osu(24000), 24, "fault"),
        ("osu", [f"[1,0]<stdout>:{line}" for line in osu(45000)], 45, "ok"),
        ("osu", osu(88000, "Bi-Directional Bandwidth"), 88, "ok"),
        ("osu", osu(48000, "Bi-Directional Bandwidth"), 48, "fault"),
        ("osu", osu(280000), 280, "unknown"),
        ("osu", ["$ srun -n2 -N1 osu_bw D D", *osu(45000)], 45, "unknown"),
        ("perftest", perftest(380), 47.5, "ok"),
        ("perftest", perftest(44000, "MiB/sec"), 46.137, "ok"),
        ("perftest", perftest(44000, "MB/sec"), 46.137, "ok"),
        ("perftest", perftest(380, title="RDMA_Write Bidirectional BW Test"), 47.5, "fault"),
        ("perftest", perftest(380, title="RDMA_Read BW Test"), 47.5, "ok"),
        ("perftest", perftest(380, remote="0x21"), 47.5, "unknown"),
        ("perftest", [line for line in perftest(380) for _ in ("server", "client")], 47.5, "ok"),
    ],
)
def test_units_and_directions_against_a_400_gbps_link(kind, lines, peak, status):
    report = judged(lines, kind, validate_link_gbps=400)
    assert report.facts["peak_gb_per_s"] == peak
    assert {each.status for each in report.findings if each.check == "validate.point_to_point"} == {status}
    assert (report.exit_code == 0) == (status == "ok")


def test_half_the_link_rate_points_at_the_node():
    verdict = finding(judged(osu(24000), "osu", validate_link_gbps=400), "point_to_point")
    assert "PCIe or ACS, not the switch" in verdict.message


def test_the_speed_of_tcp_fails_without_a_link_rate():
    verdict = finding(judged(osu(1300), "osu"), "point_to_point")
    assert (verdict.status, "TCP" in verdict.fix) == ("fault", True)


def test_gpu_memory_is_held_against_host_memory():
    report = judged([*perftest(380), "Picking device No. 0", *perftest(190)], "perftest")
    assert "50%" in finding(report, "gpudirect").message


@pytest.mark.parametrize(("average", "peak"), [(370.62, 46.328), (44181.5, 46.328)])
def test_perftests_json_names_no_unit(average, peak):
    results = {"MsgSize": 8388608, "n_iterations": 5, "BW_peak": 0, "BW_average": average, "MsgRate": 0.005523}
    lines = json.dumps({"test_info": {"test": "RDMA_Write_BW_Test"}, "results": results}, indent=1).split("\n")
    report = judged(lines, "perftest")
    assert (report.facts["peak_gb_per_s"], report.exit_code) == (peak, 0)


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        ("osu", [*osu()[:-1], osu()[-1] + "   Fail"]),
        ("osu", [*osu(), "srun: error: gpu2: task 1: Segmentation fault"]),
        ("perftest", [*perftest()[:5], " Completion with error at client", " Failed status 12: wr_id 0 syndrom 0x81"]),
    ],
)
def test_failures(kind, lines):
    assert finding(judged(lines, kind), "run").status == "fault"


@pytest.mark.parametrize(("kind", "text"), [("osu", "\n".join(osu())), ("perftest", "\n".join(perftest()[:-1])[:-5])])
def test_no_cut_passes(kind, text):
    for length in range(len(text) - 1, 40, -7):
        assert judged(text[:length].split("\n"), kind).exit_code == 4


@pytest.mark.parametrize(("kind", "lines"), [("osu", osu()), ("perftest", perftest())])
def test_a_cut_in_the_second_runs_title_does_not_pass(kind, lines):
    assert [judged(each, kind).exit_code for each in (lines * 2, [*lines, lines[0][:14]])] == [0, 4]


@pytest.mark.parametrize(
    ("kind", "lines"), [("osu", osu(title="Allreduce Latency")), ("perftest", ["RDMA_Write Latency Test"])]
)
def test_other_benchmarks_are_refused_by_name(kind, lines):
    with pytest.raises(InputError, match=r"(Latency Test|ib_write_lat), a benchmark that Railwright does not judge"):
        judged(lines, kind)


@given(st.lists(st.tuples(st.sampled_from(osu() + perftest()), st.integers(0, 90), st.text(max_size=6)), max_size=30))
def test_any_jumble_is_judged_or_refused(pieces):
    for kind in ("osu", "perftest"):
        with contextlib.suppress(InputError):
            assert judged([line[:cut] + noise for line, cut, noise in pieces], kind).findings


def test_a_one_sided_test_is_not_taken_for_osu_bw():
    with pytest.raises(InputError, match="MPI_Put"):
        judged([line.replace("MPI", "MPI_Put") for line in osu()], "osu")
