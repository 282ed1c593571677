import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from railwright.inspection.judging import inspect_files

# The exit code, the transport, GPUDirect, SHARP, and each run's peak.
NCCL = {
    "nccl-info/2.23-sharp-initialised.log": (4, None, None, None, []),
    "nccl-info/2.23-sharp-no-resource-falls-back.log": (3, "ib", True, False, [21.7]),
    "nccl-info/ibext-v10-interleaved.log": (3, "ib", None, False, [0]),
    "nccl-info/sharp-cannot-create-job.log": (3, None, None, False, []),
    "nccl-info/sharp-tree-lock-failed.log": (3, None, None, False, []),
    "nccl-info/socket-no-libibverbs.log": (3, "socket", False, False, []),
    "nccl-info/socket-transport.log": (3, "socket", False, False, []),
    "nccl-tests/all-copies-fail.log": (3, None, None, None, [None]),
    "nccl-tests/coreweave-allreduce.log": (0, None, None, None, [386.56]),
    "nccl-tests/cscs-allreduce-fast.log": (0, None, None, None, [122.57]),
    "nccl-tests/cscs-allreduce-slow.log": (4, None, None, None, [6.02]),
    "nccl-tests/mpirun-tag-prefix.log": (0, None, None, None, [437.79]),
    "nccl-tests/non-mpi-build-8-copies-7-fail.log": (3, None, None, None, [0]),
    "nccl-tests/oci-allreduce.log": (0, None, None, None, [471.22]),
    "nccl-tests/old-format-allgather.log": (4, None, None, None, [223.39]),
    "nccl-tests/old-format-allreduce.log": (4, None, None, None, [235.26]),
    "nccl-tests/old-format-deepops-k8s.log": (0, None, None, None, [188.53]),
    "nccl-tests/old-format-deepops-slurm.log": (0, None, None, None, [191.05]),
    "nccl-tests/old-format-reduce.log": (4, None, None, None, [230.99]),
    "nccl-tests/old-format-reducescatter.log": (4, None, None, None, [231.52]),
    "nccl-tests/srun-label-prefix.log": (4, None, None, None, [78.33]),
    "nccl-tests/v2.18.3-b200-16gpu-sharp-off-then-on.log": (0, None, None, None, [162.67, 357.18]),
    "nccl-tests/v2.18.3-sendrecv-2node.log": (0, None, None, None, [24.68]),
}
TRANSFERS = {
    "osu/osu_bibw-7.5.2-ndr-a.log": (0, 77.826),
    "osu/osu_bw-6.2-a.log": (3, 1.363),
    "osu/osu_bw-6.2-b.log": (0, 23.926),
    "osu/osu_bw-7.5-cuda.log": (0, 23.99),
    "osu/osu_bw-7.5-host.log": (0, 23.982),
    "osu/osu_bw-cuda-mpich.log": (4, 115.215),
    "perftest/ib_write_bw-8M.log": (4, 25.225),
    "perftest/ib_write_bw-all-sizes.log": (4, 24.409),
    "perftest/ib_write_bw-ndr-host-and-gpu.log": (0, 94.541),
}


def inspected(samples, name, **variables):
    return inspect_files([str(samples / "node" / name)], None, variables)


@pytest.mark.parametrize("name", NCCL)
def test_nccl_samples(samples, name):
    report = inspected(samples, name)
    proven = (report.facts[fact] for fact in ("transport", "gpudirect", "sharp"))
    assert (report.exit_code, *proven, [run["peak_busbw"] for run in report.facts["runs"]]) == NCCL[name]


@pytest.mark.parametrize("name", TRANSFERS)
def test_point_to_point_samples(samples, name):
    report = inspected(samples, name)
    assert (report.exit_code, report.facts["peak_gb_per_s"]) == TRANSFERS[name]
    assert all(run["complete"] for run in report.facts["runs"])


def test_only_the_bidirectional_gpu_run_misses_an_ndr_link(samples):
    report = inspected(samples, "perftest/ib_write_bw-ndr-host-and-gpu.log", validate_link_gbps=400)
    assert [each.subject for each in report.findings if each.status == "fault"] == ["run 4 (ib_write_bw)"]


def test_another_benchmark_is_named(samples):
    with pytest.raises(InputError, match=r"Message Rate Test, a benchmark that Railwright does not judge"):
        inspected(samples, "osu/osu_mbw_mr-7.5.2.log")
