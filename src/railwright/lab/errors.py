"""What the lab raises. Each message is written for the person at the terminal."""


class LabError(Exception):
    """The lab could not do what was asked."""


class LabUsageError(LabError):
    """The request itself is wrong: an unknown host, fault or option."""
