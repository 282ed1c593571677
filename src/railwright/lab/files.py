"""A host's files, as seen from outside the host."""

import os
from pathlib import Path
from textwrap import dedent

UNITS = "/usr/lib/systemd/system"


class HostFiles:
    """The folder that is a host's root. /etc, /var, /opt, /boot, /root and /sys are in it as they are.

    Its /usr is laid over the packages' when the host boots: fill that while installing, and afterwards
    change it only from inside, with `Lab.run`. /run, /tmp, /home and /proc exist only inside.
    """

    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def read(self, path: str) -> str:
        return self.path(path).read_text()

    def write(self, path: str, content: str | bytes, mode: int = 0o644) -> None:
        target = self.path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        target.chmod(mode)

    def mkdir(self, path: str, mode: int = 0o755) -> None:
        self.path(path).mkdir(parents=True, exist_ok=True)
        self.path(path).chmod(mode)

    def link(self, path: str, target: str) -> None:
        link = self.path(path)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)

    def script(self, path: str, text: str) -> None:
        """Install an executable; `text` starts with its #! line and may be indented."""
        self.write(path, dedent(text).lstrip(), 0o755)

    def program(self, path: str, module: str, function: str = "main") -> None:
        """Install a stand-in that calls `module.function()` and exits with what it returns."""
        self.script(
            path,
            f"""
            #!/usr/bin/python3 -IS
            import sys
            sys.path.append("/lab/python")
            from {module} import {function}
            sys.exit({function}())
            """,
        )

    def unit(self, name: str, text: str, *, enabled: bool = False) -> None:
        """Install a systemd unit as a package would. There is no journal: log to a file."""
        self.write(f"{UNITS}/{name}", dedent(text).lstrip())
        if enabled:
            self.link(f"/etc/systemd/system/multi-user.target.wants/{name}", f"{UNITS}/{name}")


def replace_file(path: Path, text: str) -> None:
    """Write so that a reader on another host sees the old text or the new, never a part."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    draft.write_text(text)
    draft.replace(path)
