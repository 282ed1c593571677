"""Runs ibsim with a twin, and OpenSM and the diagnostics against it, all in one private folder."""

import contextlib
import ctypes
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ansible_collections.railwright.fabric.plugins.module_utils.core.files import encode
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.log import Run, parse_log
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology

from .confinement import ENVIRONMENT, confinement
from .errors import RehearsalError
from .tools import Tools
from .twin import Twin

TIMEOUT = 1800
UNICAST_LIDS = 0xC000
_POLL = 0.02
_PR_SET_PDEATHSIG = 1


class Simulator:
    def __init__(self, tools: Tools, twin: Twin, folder: Path, timeout: float) -> None:
        self.folder = folder
        self._tools = tools
        self._twin = twin
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._confined = confinement(folder)
        self._socket = f"railwright-{os.urandom(8).hex()}"
        self._ibsim: subprocess.Popen[bytes] | None = None

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        nodes = self._twin.topology.nodes.values()
        (self.folder / "fabric.net").write_text(format_topology(self._twin.topology))
        limits = {
            "-N": len(nodes) + 1,
            "-S": sum(node.is_switch for node in nodes) + 1,
            "-P": sum(node.port_count + 1 for node in nodes) + 1,
            "-L": UNICAST_LIDS,
        }
        arguments = [word for option, value in limits.items() for word in (option, str(value))]
        with self._started("ibsim", [*arguments, "-n", "-s", "fabric.net"], attached=False) as self._ibsim:
            while f"@{self._socket}:ctl".encode() not in Path("/proc/net/unix").read_bytes():
                self._pause("ibsim")
            yield

    def route(self, files: Mapping[str, str]) -> Run:
        """Let OpenSM sweep once with these files, and give what its log says."""
        for name, text in files.items():
            (self.folder / name).write_bytes(encode(text))
        with self._started("opensm", ["--once", "--config", "opensm.conf", "--log_file", "opensm.log"]) as opensm:
            # With no_fallback and no engine left, or a sweep that fails, it would try for ever.
            while opensm.poll() is None and not ((run := self._log()).unrouted or run.sweep_failed):
                self._pause("opensm", 5 * _POLL, opensm)
        run = self._log()
        if not (run.subnet_up or run.unrouted):
            reason = run.reason or self._last_output("opensm")
            raise RehearsalError(f"OpenSM did not bring the simulated fabric up: {reason}")
        return run

    def run(self, program: str, *arguments: str) -> Path:
        """Run one of infiniband-diags on the twin, and give the file that holds its output."""
        with self._started(program, arguments) as process:
            while process.poll() is None:
                self._pause(program, 5 * _POLL, process)
        if process.returncode != 0:
            raise RehearsalError(f"{program} failed on the simulated fabric: {self._last_output(program)}")
        return self.folder / f"{program}.out"

    @contextlib.contextmanager
    def _started(
        self, program: str, arguments: Sequence[str], attached: bool = True
    ) -> Iterator[subprocess.Popen[bytes]]:
        variables = {"IBSIM_SOCKNAME": self._socket, "OSM_CACHE_DIR": ".", "OSM_TMP_DIR": "."}
        if self._tools.library_path:
            variables["LD_LIBRARY_PATH"] = self._tools.library_path
        if attached:
            # Through a link, since the loader splits LD_PRELOAD at spaces.
            variables |= {"SIM_HOST": self._twin.manager, "LD_PRELOAD": "./umad2sim.so"}
            with contextlib.suppress(FileExistsError):
                (self.folder / "umad2sim.so").symlink_to(self._tools.preload)
        settings = [f"{name}={value}" for name, value in variables.items()]
        command = [*self._confined, "env", *settings, self._tools.program(program), *arguments]
        prctl = ctypes.CDLL(None).prctl
        with (self.folder / f"{program}.out").open("wb") as out, (self.folder / f"{program}.err").open("wb") as err:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                # It must not outlive this process, even one that is killed.
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
            )
        try:
            yield process
        finally:
            process.kill()
            process.wait()

    def _pause(self, program: str, seconds: float = _POLL, until: subprocess.Popen[bytes] | None = None) -> None:
        if self._ibsim is None or self._ibsim.poll() is not None:
            raise RehearsalError(f"The simulator has stopped: {self._last_output('ibsim')}")
        if time.monotonic() > self._deadline:
            raise RehearsalError(f"{program} had not finished after {self._timeout:g} s. Give a longer --timeout.")
        with contextlib.suppress(subprocess.TimeoutExpired):
            (until or self._ibsim).wait(seconds)

    def _log(self) -> Run:
        try:
            with (self.folder / "opensm.log").open(errors="replace") as log:
                return parse_log(log)
        except FileNotFoundError:
            return Run()

    def _last_output(self, program: str) -> str:
        outputs = [(self.folder / f"{program}.{stream}").read_bytes()[-2000:] for stream in ("err", "out")]
        lines = [line for output in outputs for line in output.decode(errors="replace").strip().splitlines()[-2:]]
        return " ".join(filter(None, map(str.strip, lines))) or "it gave no reason"


@contextlib.contextmanager
def simulating(tools: Tools, twin: Twin, timeout: float = TIMEOUT) -> Iterator[Simulator]:
    try:
        with tempfile.TemporaryDirectory(prefix="railwright-rehearsal-") as folder:
            simulator = Simulator(tools, twin, Path(folder), timeout)
            with simulator.running():
                yield simulator
    except OSError as error:
        raise RehearsalError(f"Cannot run the simulator: {error}. It needs Linux, and room in TMPDIR.") from error
