"""The other half of the stand-in for NVIDIA's OpenSM: rewords the real one's output, and notes what it routed."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from typing import Any

from railwright.lab.cluster import Cluster
from railwright.lab.nvidia.opensm_config import as_nvidia
from railwright.lab.nvidia.opensm_keys import NVIDIA_ONLY
from railwright.lab.nvidia.state import changing_state, holding


def main() -> int:
    order = json.load(sys.stdin)
    if os.fork():
        return 0
    # It ends when OpenSM closes the log, so the last lines of a stopped one are not lost.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
    console = threading.Thread(target=_relay_console, args=(order,))
    console.start()
    _relay_log(order)
    console.join(2)
    shutil.rmtree(order["scratch"], ignore_errors=True)
    os._exit(0)


def _relay_console(order: dict[str, Any]) -> None:
    for line in open(order["console_fd"], errors="replace"):  # noqa: SIM115
        unknown = re.fullmatch(r' Unrecognized token: "(.*)"\n', line)
        if unknown and unknown[1] in NVIDIA_ONLY:
            continue
        line = as_nvidia(line, order["engines"]).replace(order["pipe"], order["log"])
        if "Reading Cached Option File" in line:
            line += "".join(f"{message}\n" for message in order.pop("messages", []))
        with contextlib.suppress(OSError):
            os.write(1, line.encode())


def _relay_log(order: dict[str, Any]) -> None:
    lab, host = Cluster.here(), socket.gethostname()
    with open(order["log_fd"], errors="replace") as lines, contextlib.ExitStack() as mastership:
        is_master = False
        for line in lines:
            _uncover(order)
            line = as_nvidia(line, order["engines"])
            routed = re.search(r"(\S+) tables configured on all switches", line)
            if routed:
                with changing_state(lab) as state:
                    state.master, state.engine, state.loaded = host, routed[1], order["loaded"]
                if not is_master:
                    mastership.enter_context(holding(lab, "master", host))
                    is_master = True
            elif re.search(r"Entering (STANDBY|DISCOVERING) state|Exiting SM", line):
                mastership.close()
                is_master = False
            with contextlib.suppress(OSError), open(order["log"], "a") as log:
                log.write(line)


def _uncover(order: dict[str, Any]) -> None:
    """By its first log line OpenSM has read the translation. Each reload is to read the site's own file."""
    covered = order.pop("covered", None)
    if covered:
        command = ["/usr/bin/nsenter", "--target", str(order["pid"]), "--mount", "/usr/bin/umount", "--lazy", covered]
        subprocess.run(command, stderr=subprocess.DEVNULL, check=False)
