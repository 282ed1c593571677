"""The keys, certificate and passwords of one lab's managed switches and UFM, made anew for each lab."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from railwright.lab.certificates import ADDRESS, write_certificate

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster

USER = "admin"


@dataclass(frozen=True)
class Credentials:
    folder: Path

    @classmethod
    def of(cls, lab: Cluster) -> Credentials:
        return cls(lab.layout.ssh / "switches")

    @property
    def password(self) -> str:
        return (self.folder / "password").read_text()

    @property
    def token(self) -> str:
        return (self.folder / "token").read_text()

    @property
    def user_key(self) -> Path:
        return self.folder / "user_key"

    @property
    def known_hosts(self) -> Path:
        return self.folder / "known_hosts"

    @property
    def certificate(self) -> Path:
        return self.folder / "ufm.crt"

    @property
    def certificate_key(self) -> Path:
        return self.folder / "ufm.key"

    def host_key(self, switch: str) -> Path:
        return self.folder / f"{switch}_host_key"

    def create(self, switches: Iterable[str]) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        (self.folder / "password").write_text(f"lab-{secrets.token_hex(8)}")
        (self.folder / "token").write_text(secrets.token_hex(16))
        for path in (self.user_key, *map(self.host_key, switches)):
            write_ssh_key(path)
        write_certificate(self.certificate, self.certificate_key, "UFM stand-in")

    def trust(self, ports: dict[str, int]) -> None:
        """Write the known_hosts file for the switches on these ports."""
        keys = {port: self.host_key(switch).with_suffix(".pub").read_text() for switch, port in ports.items()}
        self.known_hosts.write_text("".join(f"[{ADDRESS}]:{port} {key}" for port, key in keys.items()))


# cryptography is imported late: the lab's hosts import this module too, and do not have it.
def write_ssh_key(path: Path) -> None:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

    key = Ed25519PrivateKey.generate()
    path.touch(0o600)
    path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
    path.with_suffix(".pub").write_bytes(key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b"\n")
