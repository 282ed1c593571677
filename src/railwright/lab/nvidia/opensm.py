"""A stand-in for NVIDIA's OpenSM 5.x, which becomes the real, upstream OpenSM with a relay beside it.

Routing, fallback, failover and reloading are the real program's. An ar_* engine runs as its static base.
Keys that only NVIDIA's has are parsed, and take effect at a restart; of them only ar_mode, ar_sl_mask,
sharp_enabled and find_roots_color_algorithm do anything.
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from railwright.lab.cluster import Cluster
from railwright.lab.nvidia.opensm_config import (
    DEFAULT_ENGINE,
    STATIC_BASE,
    Config,
    as_nvidia,
    read_config,
    split_engines,
    static_engines,
    written_config,
)
from railwright.lab.programs.inband import exec_opensm

REAL_OPENSM = "/lab/packages/usr/sbin/opensm"
RELAY = "/usr/libexec/lab/log-relay"
DEFAULT_CONFIG = "/etc/opensm/opensm.conf"
DEFAULT_LOG = "/var/log/opensm.log"
CLONE_NEWNS = 0x20000


def main() -> int:
    arguments = sys.argv[1:]
    path = _option(arguments, "-F", "--config") or DEFAULT_CONFIG
    config = read_config(Path(path).read_text(errors="surrogateescape") if os.path.isfile(path) else "")
    output = _option(arguments, "-c", "--create-config")
    if output or {"--version", "-h", "--help"} & set(arguments):
        return _answer_and_exit(arguments, path, config, output)
    _become_subnet_manager(arguments, path, config)
    return 1


def _option(arguments: list[str], short: str, long: str, replace_with: str | None = None) -> str | None:
    """An option's last value, which `replace_with` overwrites in the list."""
    value = None
    for index, word in enumerate(arguments):
        if word in (short, long) and index + 1 < len(arguments):
            value = arguments[index + 1]
            arguments[index + 1] = replace_with or value
        elif word.startswith(f"{long}="):
            value = word.partition("=")[2]
            arguments[index] = f"{long}={replace_with or value}"
    return value


def _answer_and_exit(arguments: list[str], path: str, config: Config, output: str | None) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        common, written = Path(scratch, "in"), Path(scratch, "out")
        if os.path.isfile(path):
            common.write_text("\n".join(config.common_lines), errors="surrogateescape")
        _option(arguments, "-c", "--create-config", str(written))
        if not _option(arguments, "-F", "--config", str(common)):
            arguments = ["-F", str(common), *arguments]
        done = subprocess.run([REAL_OPENSM, *arguments], stdout=subprocess.PIPE, text=True, errors="replace")
        engines = split_engines(config.common.get("routing_engine"))
        for line in done.stdout.replace(str(common), path).replace(str(written), output or "").splitlines():
            print(as_nvidia(line, engines))
            if "Reading Cached Option File" in line and config.messages:
                print("\n".join(config.messages))
        if output and written.exists():
            text = written_config(written.read_text(errors="surrogateescape"), config)
            try:
                Path(output).write_text(text, errors="surrogateescape")
            except OSError as error:
                print(f"cannot open file '{output}' for writing: {error.strerror}")
    return done.returncode


def _become_subnet_manager(arguments: list[str], path: str, config: Config) -> None:
    asked = _option(arguments, "-R", "--routing_engine") or config.value("routing_engine", DEFAULT_ENGINE)
    engines = split_engines(asked)
    _option(arguments, "-R", "--routing_engine", static_engines(engines))

    log_out, log_in = os.pipe()
    os.set_inheritable(log_in, True)
    pipe = f"/proc/self/fd/{log_in}"
    log = _option(arguments, "-f", "--log_file", pipe) or config.value("log_file") or DEFAULT_LOG
    keep_log = config.value("accum_log_file", "TRUE") == "TRUE" and not {"-e", "--erase_log_file"} & set(arguments)
    try:
        # The real program has its log open, and people find the log that way.
        os.set_inheritable(
            os.open(log, os.O_WRONLY | os.O_CREAT | (os.O_APPEND if keep_log else os.O_TRUNC), 0o644), True
        )
    except OSError as error:
        sys.exit(f"Cannot open {log} for appending. {error.strerror}")

    scratch = Path(tempfile.mkdtemp(prefix="lab-sm-", dir="/run"))
    overrides = [f"routing_engine {static_engines(engines) or '(null)'}", f"log_file {pipe}", "log_max_size 0"]
    overrides += ["accum_log_file TRUE", *_found_roots(config, engines)]
    translated = scratch / "opensm.conf"
    translated.write_text("\n".join([*config.common_lines, *overrides, ""]), errors="surrogateescape")

    covered = os.path.realpath(path) if os.path.isfile(path) else None
    console_out, console_in = os.pipe()
    order = {
        "pid": os.getpid(),
        "log": log,
        "pipe": pipe,
        "log_fd": log_out,
        "console_fd": console_out,
        "covered": covered,
        "scratch": str(scratch),
        "engines": engines,
        "messages": config.messages,
        "loaded": {**config.common, **config.nvidia},
    }
    subprocess.run([RELAY], input=json.dumps(order), text=True, pass_fds=(log_out, console_out), check=True)
    os.dup2(console_in, sys.stdout.fileno())
    if covered:
        _cover(covered, translated)
    elif not _option(arguments, "-F", "--config", str(translated)):
        arguments += ["-F", str(translated)]
    exec_opensm(arguments)


def _found_roots(config: Config, engines: list[str]) -> list[str]:
    """NVIDIA's finds the spines by itself. Upstream's search is misled by the aggregation nodes on them."""
    searches = config.nvidia["find_roots_color_algorithm"] == "TRUE" and not config.value("root_guid_file")
    if not (searches and engines and STATIC_BASE.get(engines[0], engines[0]) == "updn"):
        return []
    roots = Path("/run/lab-spines")
    roots.write_text("".join(f"0x{spine.guid:016x}\n" for spine in Cluster.here().fabric.of_kind("spine")))
    return [f"root_guid_file {roots}"]


def _cover(path: str, translated: Path) -> None:
    """Show the translation to this process alone, so that its command line stays as it was given."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS) != 0:
        sys.exit(f"opensm stand-in: cannot make a mount namespace: {os.strerror(ctypes.get_errno())}")
    subprocess.run(["/usr/bin/mount", "--make-rslave", "/"], check=True)
    subprocess.run(["/usr/bin/mount", "--bind", translated, path], check=True)
