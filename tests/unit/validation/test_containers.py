import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.validation.launch import Job, Launcher, Placement
from ansible_collections.railwright.fabric.plugins.module_utils.validation.settings import parse_settings

IMAGE = "--container-image=/images/nccl.sqsh"
JOB = Job("job", ("a", "b"), 8, ("all_reduce_perf",), {"NCCL_DEBUG": "INFO", "NCCL_COLLNET_ENABLE": "0"})
OURS = "NCCL_DEBUG,NCCL_COLLNET_ENABLE"


def command(arguments, **settings):
    parsed = parse_settings({"launcher_arguments": arguments, **settings})
    return Launcher(Host(), parsed, "/logs", 60, Placement()).command(JOB, 60)


@pytest.mark.parametrize(
    ("given", "passed"),
    [
        (IMAGE, f"{IMAGE} --container-env={OURS}"),
        ("--container-name warm --mpi=pmix", f"--container-name warm --mpi=pmix --container-env={OURS}"),
        (f"--container-env=A,NCCL_DEBUG {IMAGE}", f"{IMAGE} --container-env=A,{OURS}"),
        (f"--container-env A {IMAGE} --container-env=B", f"{IMAGE} --container-env=A,B,{OURS}"),
        (f"{IMAGE} /opt/bind.sh --cpu=node", f"{IMAGE} --container-env={OURS} /opt/bind.sh --cpu=node"),
        ("--mpi=pmix", "--mpi=pmix"),
        ("--container=/oci/bundle", "--container=/oci/bundle"),
        ("--container-mounts=/a:/a", "--container-mounts=/a:/a"),
    ],
)
def test_only_a_pyxis_container_is_told_to_keep_our_variables(given, passed):
    words = command(given)
    ours = [word for word in passed.split() if word.startswith("--container-env=")]
    others = [word for word in passed.split() if word not in ours]
    assert words[words.index("--propagate=NONE") + 1 :] == [*ours, *others, "all_reduce_perf"]


def test_the_sites_variables_go_by_name_and_the_image_keeps_its_paths():
    words = command(IMAGE, env={"TOKEN": "hunter2", "PATH": "/opt/slurm/bin", "LD_LIBRARY_PATH": "/opt/lib"})
    assert f"--container-env=TOKEN,{OURS}" in words
    assert "hunter2" not in " ".join(words)


def test_the_list_that_pyxis_would_take_from_its_variable_is_kept():
    assert f"--container-env=PATH,{OURS}" in command(IMAGE, env={"PYXIS_CONTAINER_ENV": "PATH"})
    assert f"--container-env=A,{OURS}" in command([IMAGE, "--container-env=A"], env={"PYXIS_CONTAINER_ENV": "PATH"})


def test_mpirun_is_given_no_option_of_srun():
    assert not any(word.startswith("--container-env") for word in command(IMAGE, launcher="mpirun"))
