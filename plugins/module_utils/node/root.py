"""Whether what is written on a node outlasts its next boot."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, Optional

from ..core.host import Host

_IN_MEMORY = ("tmpfs", "ramfs", "rootfs")
# Both may run from a disk, and then bring it back to the image at a boot.
_PROVISIONERS = {"/warewulf/config": "Warewulf", "/cm/local/apps/cmd/etc/cmd.conf": "Base Command Manager"}
_MOUNT = re.compile(r"^\S+ \S+ (\S+) (\S+) (\S+) .*? - (\S+) \S* (\S*)$", re.MULTILINE)


class Mount(NamedTuple):
    device: str
    # The folder of that file system which is mounted.
    root: str
    point: str
    kind: str
    options: str


def why_from_image(host: Host, declared: Optional[bool] = None) -> Optional[str]:
    """The sign that the node gets its files from an image at each boot. None for a node that keeps its own."""
    if declared is not None:
        return "health_root is image" if declared else None
    mounts = [Mount(*fields) for fields in _MOUNT.findall(host.read_attribute("/proc/self/mountinfo") or "")]
    if _is_in_memory("/etc", mounts):
        return "/etc is in memory"
    return next((f"{name} provisions it" for path, name in _PROVISIONERS.items() if host.path(path).exists()), None)


def _is_in_memory(path: str, mounts: Sequence[Mount]) -> bool:
    above = [mount for mount in mounts if f"{path}/".startswith(f"{mount.point.rstrip('/')}/")]
    if not above:  # An overlay's upper folder may be in the initramfs, which nothing shows to last.
        return path != "/etc"
    mount = max(reversed(above), key=lambda each: len(each.point))
    if mount.kind == "overlay" and (upper := re.search(r"\bupperdir=([^,]+)", mount.options)):
        return _is_in_memory(upper[1], [each for each in mounts if each is not mount])
    # A container that is lent one folder of a file system cannot tell how long that lasts.
    return mount.kind in _IN_MEMORY and any(each.device == mount.device and each.root == "/" for each in mounts)
