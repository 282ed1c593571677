"""Self-signed certificates for the lab's servers."""

import datetime
import ipaddress
from pathlib import Path

ADDRESS = "127.0.0.1"


# cryptography is imported late: the lab's hosts import this module too, and do not have it.
def write_certificate(path: Path, key_path: Path, common_name: str) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
    now, year = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=365)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - year, now + year
    ).add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(ADDRESS))]), critical=False)
    path.write_bytes(certificate.sign(key, SHA256()).public_bytes(Encoding.PEM))
    key_path.touch(0o600)
    key_path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
