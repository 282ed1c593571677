"""The helper that runs the servers in the lab's network namespace, and relays the controller's connections to them."""

import contextlib
import socket
import subprocess
import sys
import threading
import time

from railwright.lab.certificates import ADDRESS
from railwright.lab.cluster import Cluster
from railwright.lab.kubernetes.access import INNER_PORT, Access
from railwright.lab.kubernetes.programs import cached_programs
from railwright.lab.parts import LAB_NETWORK_FD, helper_socket
from railwright.lab.runtime import linux

# etcd asks for no credentials, and so is never reachable from the machine.
_ETCD = f"http://{ADDRESS}:2379"


def _servers(access: Access) -> dict[str, dict[str, object]]:
    return {
        "etcd": {
            "data-dir": access.folder / "etcd",
            "listen-client-urls": _ETCD,
            "advertise-client-urls": _ETCD,
            "listen-peer-urls": f"http://{ADDRESS}:2380",
        },
        "kube-apiserver": {
            "etcd-servers": _ETCD,
            "bind-address": ADDRESS,
            "secure-port": INNER_PORT,
            "advertise-address": ADDRESS,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.96.0.0/24",
            "tls-cert-file": access.certificate,
            "tls-private-key-file": access.key,
            "token-auth-file": access.tokens,
            "authorization-mode": "RBAC",
            "service-account-issuer": "lab",
            "service-account-key-file": access.certificate,
            "service-account-signing-key-file": access.key,
            # Their controllers do not run, so no pod would have an account and every node would stay tainted.
            "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
        },
        "kube-controller-manager": {
            "kubeconfig": access.inner_config,
            "controllers": "disruption",
            "leader-elect": "false",
            "secure-port": 0,
        },
    }


def _keep_running(lab: Cluster, name: str, options: dict[str, object]) -> None:
    """Each gives up when the one before it is slow to start."""
    command = [str(cached_programs() / name), *(f"--{option}={value}" for option, value in options.items())]
    with lab.layout.log(name).open("ab") as log:
        while True:
            subprocess.run(command, stdout=log, stderr=log, env={})
            time.sleep(1)


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def _relay(client: socket.socket) -> None:
    with client, contextlib.suppress(OSError), socket.create_connection((ADDRESS, INNER_PORT)) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        answers = threading.Thread(target=_copy, args=(server, client), daemon=True)
        answers.start()
        _copy(client, server)
        answers.join()


def main() -> None:
    lab, listener = Cluster(sys.argv[1]), helper_socket()
    linux.setns(LAB_NETWORK_FD, linux.NEW_NET)
    for name, options in _servers(Access(lab.layout)).items():
        threading.Thread(target=_keep_running, args=(lab, name, options), daemon=True).start()
    while True:
        client, _ = listener.accept()
        threading.Thread(target=_relay, args=(client,), daemon=True).start()


if __name__ == "__main__":
    main()
