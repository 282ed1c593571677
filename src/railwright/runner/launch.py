"""ansible-playbook from this very environment, which alone can see the collection, tied to the runner's life."""

import ctypes
import os
import signal
import sys

PR_SET_PDEATHSIG = 1


def main() -> None:
    runner = int(sys.argv.pop(1))
    if sys.platform == "linux":
        # ansible-runner has its child ignore SIGHUP, so a killed runner would leave a rollout going unwatched.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != runner:
        sys.exit("The runner has gone.")

    from ansible.cli import playbook

    sys.argv[0] = "ansible-playbook"
    playbook.main()


if __name__ == "__main__":
    main()
