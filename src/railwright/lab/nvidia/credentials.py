"""The keys, certificate and passwords of one lab's managed switches and UFM, made anew for each lab."""

from __future__ import annotations

import datetime
import ipaddress
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster

USER = "admin"
ADDRESS = "127.0.0.1"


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
        _write_certificate(self.certificate, self.certificate_key)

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


def _write_certificate(path: Path, key_path: Path) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "UFM stand-in")])
    now, year = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=365)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - year, now + year
    ).add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(ADDRESS))]), critical=False)
    path.write_bytes(certificate.sign(key, SHA256()).public_bytes(Encoding.PEM))
    key_path.touch(0o600)
    key_path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
