"""ansible-playbook from this very environment, which alone can see the collection, tied to the runner's life."""

import configparser
import ctypes
import os
import signal
import sys

PR_SET_PDEATHSIG = 1
FORKS = 16


def main() -> None:
    runner = int(sys.argv.pop(1))
    if sys.platform == "linux":
        # ansible-runner has its child ignore SIGHUP, so a killed runner would leave a rollout going unwatched.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != runner:
        sys.exit("The runner has gone.")

    from ansible.cli import playbook

    use_faster_defaults()
    sys.argv[0] = "ansible-playbook"
    playbook.main()


def use_faster_defaults() -> None:
    """Those of the checkout's ansible.cfg, each only where the site has not chosen."""
    from ansible import constants

    if constants.config.get_config_value_and_origin("DEFAULT_FORKS")[1] == "default":
        constants.DEFAULT_FORKS = FORKS
    file = configparser.ConfigParser(interpolation=None)
    file.read(constants.CONFIG_FILE or [], "utf-8")
    if not any("pipelining" in section for section in file.values()):
        # ANSIBLE_SSH_PIPELINING and a host's own variable outrank this.
        os.environ.setdefault("ANSIBLE_PIPELINING", "true")


if __name__ == "__main__":
    main()
