"""One lab's API server as its clients see it: the credentials, the kubeconfig files and kubectl."""

from __future__ import annotations

import base64
import json
import secrets
import subprocess
from pathlib import Path

from railwright.lab.certificates import ADDRESS, write_certificate
from railwright.lab.errors import LabError
from railwright.lab.kubernetes.programs import cached_programs
from railwright.lab.layout import Layout

HELPER = "kubernetes"
# In the lab's network namespace. The controller comes in through the helper's port.
INNER_PORT = 6443


class Access:
    def __init__(self, layout: Layout) -> None:
        self.folder = layout.kubernetes
        self.program = self.folder / "bin/kubectl"
        self.config = self.folder / "config"
        self.inner_config = self.folder / "inner-config"
        self.tokens = self.folder / "tokens.csv"
        self.certificate = self.folder / "server.crt"
        self.key = self.folder / "server.key"

    @property
    def environment(self) -> dict[str, str]:
        return {"PATH": str(self.program.parent), "KUBECONFIG": str(self.config)}

    def create(self) -> None:
        self.folder.mkdir(mode=0o700)
        self.program.parent.mkdir()
        self.program.symlink_to(cached_programs() / "kubectl")
        self.tokens.write_text(f"{secrets.token_hex(16)},admin,admin,system:masters\n")
        write_certificate(self.certificate, self.key, "kube-apiserver")
        self.write_config(self.inner_config, INNER_PORT)

    def write_config(self, path: Path, port: int) -> None:
        authority = base64.b64encode(self.certificate.read_bytes()).decode()
        cluster = {"server": f"https://{ADDRESS}:{port}", "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.tokens.read_text().split(",")[0]}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
            "current-context": "lab",
        }
        path.write_text(json.dumps(config, indent=2))

    def kubectl(self, *arguments: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run it on the controller."""
        command = [str(self.program), f"--cache-dir={self.folder}/cache", "--request-timeout=30s", *arguments]
        result = subprocess.run(command, input=stdin, env=self.environment, capture_output=True, text=True)
        if check and result.returncode:
            raise LabError(f"`kubectl {' '.join(arguments)}` exited {result.returncode}: {result.stderr.strip()}")
        return result
