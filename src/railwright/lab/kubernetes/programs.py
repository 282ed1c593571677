"""Kubernetes and etcd from conda-forge, kept in the cache. Nothing is installed on the machine."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from railwright.lab.errors import LabError
from railwright.lab.locking import locked
from railwright.lab.packages import cache_directory

VERSION, ETCD_VERSION = "1.34.3", "3.4.16"
_PACKAGES = (f"kubernetes-server={VERSION}", f"kubernetes-client={VERSION}", f"etcd={ETCD_VERSION}")
# These are linked statically, so the rest of the environment is not kept.
_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")


def cached_programs() -> Path:
    return cache_directory() / f"kubernetes-{VERSION}-etcd-{ETCD_VERSION}"


def is_available() -> bool:
    return cached_programs().is_dir() or shutil.which("micromamba") is not None


def fetch_programs(progress: Callable[[str], None]) -> None:
    folder = cached_programs()
    if folder.is_dir():
        return
    if not is_available():
        raise LabError(
            "The lab takes Kubernetes from conda-forge, and micromamba is not on PATH. "
            "Install micromamba, or choose another --scheduler."
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.with_name("kubernetes.lock")):
        if folder.is_dir():
            return
        progress(f"Fetching Kubernetes {VERSION} into {folder}; nothing is installed")
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            environment, draft = Path(scratch, "environment"), Path(scratch, "programs")
            _create(environment, Path(scratch, "root"))
            draft.mkdir()
            for name in _PROGRAMS:
                shutil.copyfile(environment / "bin" / name, draft / name)
                (draft / name).chmod(0o755)
            draft.rename(folder)


def _create(environment: Path, root: Path) -> None:
    places = ["--root-prefix", str(root), "--prefix", str(environment)]
    command = ["micromamba", "create", "--yes", *places, "--override-channels", "--channel", "conda-forge", *_PACKAGES]
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if result.returncode:
        raise LabError(f"micromamba could not fetch Kubernetes:\n{(result.stderr or result.stdout).strip()}")
