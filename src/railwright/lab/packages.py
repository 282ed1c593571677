"""Programs from the distribution's packages, unpacked into a cache. Nothing is installed on the machine."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from railwright.lab.errors import LabError
from railwright.lab.files import replace_file
from railwright.lab.locking import locked

DPKG_STATUS = Path("/var/lib/dpkg/status")
DEBIAN_MIRROR = "http://deb.debian.org/debian"


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "railwright"


def package_root(
    packages: Iterable[str], progress: Callable[[str], None] = lambda _: None, release: str | None = None
) -> Path:
    """A folder that holds these packages unpacked, with the dependencies that this machine lacks.

    With the name of a Debian release, they are that release's, with all of their dependencies.
    """
    if not (shutil.which("apt-get") and DPKG_STATUS.exists()):
        raise LabError("The lab takes its programs from Debian's or Ubuntu's packages, and apt-get is not here.")
    names = sorted(set(packages))
    cache = cache_directory()
    # What the machine lacks changes whenever something is installed or removed.
    status = DPKG_STATUS.stat()
    memo = cache / "resolved" / _digest([*names, release or f"{status.st_mtime_ns} {status.st_size}"])
    if root := _remembered(memo):
        return root
    apt = _Apt(cache, release)
    for folder in (memo.parent, cache / "roots", apt.debs, apt.state / "lists/partial", apt.state / "archives/partial"):
        folder.mkdir(parents=True, exist_ok=True)
    with locked(cache / "lock"):
        if root := _remembered(memo):
            return root
        progress(f"Fetching packages into {cache}; nothing is installed")
        archives = apt.fetch(names)
        root = cache / "roots" / _digest(archive.name for archive in archives)
        if not root.exists():
            _unpack(archives, root)
        replace_file(memo, root.name)
    return root


def _remembered(memo: Path) -> Path | None:
    if not memo.exists():
        return None
    root = memo.parent.parent / "roots" / memo.read_text()
    return root if root.is_dir() else None


def _digest(words: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(words).encode()).hexdigest()[:16]


class _Apt:
    """apt-get with the machine's sources and proxies, but with lists of its own, so that it needs no root."""

    def __init__(self, cache: Path, release: str | None) -> None:
        self.state = cache / (f"apt-{release}" if release else "apt")
        self.debs = cache / "debs"
        self._source = None
        if release:
            keyring = package_root(["debian-archive-keyring"]) / "usr/share/keyrings/debian-archive-keyring.gpg"
            self._source = f"deb [signed-by={keyring}] {DEBIAN_MIRROR} {release} main\n"

    def fetch(self, names: list[str]) -> list[Path]:
        if any((self.state / "lists").glob("*Packages*")):
            try:
                return self._download(names)
            except LabError:
                pass  # Mirrors drop superseded versions, so old lists may name files that are gone.
        # One dead third-party source fails an update that still fetched the lists that matter.
        update = self._run("update", check=False)
        try:
            return self._download(names)
        except LabError as error:
            hint = "The lab needs the package mirror once and, on Ubuntu, the universe component."
            raise LabError(f"{error}\n{update.stderr}{hint}") from None

    def _download(self, names: list[str]) -> list[Path]:
        plan = self._run("install", "--print-uris", "--reinstall", "--no-install-recommends", *names).stdout
        archives = sorted(self.debs / line.split()[1] for line in plan.splitlines() if line.startswith("'"))
        missing = [unquote(archive.name).split("_") for archive in archives if not archive.exists()]
        if missing:
            # Through a folder of its own, so that an interrupted download is never taken for a whole one.
            incoming = self.state / "incoming"
            shutil.rmtree(incoming, ignore_errors=True)
            incoming.mkdir()
            self._run("download", *(f"{name}={version}" for name, version, _ in missing), cwd=incoming)
            for archive in incoming.iterdir():
                archive.replace(self.debs / archive.name)
        return archives

    def _own_sources(self) -> str:
        if self._source is None:
            return ""
        (self.state / "sources.list").write_text(self._source)
        return (
            f'Dir::Etc::SourceList "{self.state}/sources.list";\nDir::Etc::SourceParts "{os.devnull}";\n'
            f'Dir::State::Status "{os.devnull}";\n'
        )

    def _run(self, *arguments: str, check: bool = True, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
        config = self.state / "apt.conf"
        config.write_text(
            f'Dir::State::Lists "{self.state}/lists";\nDir::Cache "{self.state}";\n'
            'Debug::NoLocking "true";\nAPT::Sandbox::User "root";\nAcquire::Retries "3";\n'
            # The machine's own hooks would refresh the machine's own caches.
            "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n"
            "#clear APT::Update::Post-Invoke-Success;\n" + self._own_sources()
        )
        command = ["apt-get", "-qq", "-c", str(config), *arguments]
        result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, stdin=subprocess.DEVNULL)
        if check and result.returncode:
            raise LabError(f"apt-get {arguments[0]} failed:\n{result.stderr.strip()}")
        return result


def _unpack(archives: list[Path], root: Path) -> None:
    draft = root.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    # Older packages still ship /lib and /sbin, which the machine has merged into /usr.
    for folder in ("bin", "sbin", "lib", "lib64"):
        (draft / "usr" / folder).mkdir(parents=True)
        (draft / folder).symlink_to(f"usr/{folder}")
    for archive in archives:
        with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive], stdout=subprocess.PIPE) as contents:
            # Without the archive's permissions no set-user-ID program lands in the cache.
            options = ["--keep-directory-symlink", "--no-same-owner", "--no-same-permissions"]
            options += ["--exclude=./usr/share/doc", "--exclude=./usr/share/locale"]
            tar = subprocess.run(["tar", "-x", *options, "-C", draft], stdin=contents.stdout, umask=0o022)
        if tar.returncode or contents.returncode:
            archive.unlink()
            raise LabError(f"Could not unpack {archive.name}. It has been removed from the cache; try again.")
    draft.rename(root)
