"""What shells and tools say when the output that was gathered lacks a host, a command or a GPU."""

from __future__ import annotations

from .known import Effect, KnownError, Program

_FAILED = KnownError(
    r"\b(?:clush|pdsh@\S+): .{1,1000} exited with exit code [1-9]",
    Effect.UNCLEAR,
    "The command failed on some hosts, so their output may be missing.",
    ("the host is down, or refuses the login", "the command is not installed there, or needs root"),
    "Run it again on those hosts.",
    "ClusterShell: CLI/Clush.py; published output of pdsh",
    r"(?:clush|pdsh@\S+): ([^\s:]+)",
)
_UNREACHED = KnownError(
    r"\bssh: (?:connect to host \S+ port \d+|Could not resolve hostname \S+): ",
    Effect.UNCLEAR,
    "A host could not be reached over ssh, so its output is missing.",
    ("the host is down", "its name or address is wrong"),
    "Run it again on that host.",
    "OpenSSH: sshconnect.c, ssh.c",
    r"host(?:name)? (\S+?):? ",
)
# A job's script may well lack other commands and still do its work.
_NOT_INSTALLED = KnownError(
    r"\b(?:ib(?:stat|status|linkinfo|queryerrors|netdiscover|diagnet|v_devinfo|_\w{4,5}_bw)|perfquery|m(?:lx|st)link"
    r"|lspci|nvidia-smi|rdma): command not found",
    Effect.UNCLEAR,
    "A diagnostic tool is not installed, so its output is missing.",
    ("its package is missing on that host", "it is in /usr/sbin, which is not on this user's PATH"),
    "Install it or run it as root, and give its output.",
    "bash: execute_cmd.c",
    r"([\w-]+): command not found",
)
_NO_GPU = KnownError(
    r"Unable to determine the device handle for GPU",
    Effect.BREAKS,
    "nvidia-smi could not reach a GPU.",
    ("the GPU has dropped off the PCIe bus",),
    "Read the kernel's log on that node: sudo dmesg | railwright inspect",
    "published output of nvidia-smi",
)

SHELLS = Program(
    "Shells and tools",
    ("exited with exit code", "ssh: ", ": command not found", "handle for GPU"),
    (_FAILED, _UNREACHED, _NOT_INSTALLED, _NO_GPU),
)
