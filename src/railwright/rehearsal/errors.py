"""Why a rehearsal could not run."""

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import RailwrightError


class RehearsalError(RailwrightError):
    """The simulator is missing, unsafe to use here, or has failed. This says nothing about the candidate."""
