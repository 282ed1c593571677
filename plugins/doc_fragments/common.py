"""Documentation that several modules share."""

from __future__ import annotations


class ModuleDocFragment:
    # Modules that change a host.
    DOCUMENTATION = r"""
options:
  backup_id:
    description:
      - The name under which the old values are kept on the host, in C(/var/lib/railwright/backups).
      - The current time, if not given.
    type: str
attributes:
  check_mode:
    description: Reports what would change, and changes nothing.
    support: full
  diff_mode:
    description: Shows what changes, from what to what.
    support: full
"""

    # Modules that a rollout runs to change or restore a host.
    PERMIT = r"""
options:
  permit:
    description: Set by a rollout, so that a module which reaches its host too late writes nothing. Leave it out.
    type: dict
"""

    READ_ONLY = r"""
options: {}
attributes:
  check_mode:
    description: Changes nothing, so it runs alike in check mode.
    support: full
  diff_mode:
    description: Has no changes to show.
    support: N/A
"""
