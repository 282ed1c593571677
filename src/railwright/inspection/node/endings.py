"""Tells a listing that was cut off from one that only lost its last line feed."""

import re

from railwright.inspection.kind import Saved

_ALL_DIGITS_ALIKE = str.maketrans("123456789abcdef", "0" * 15)
# A paste from a terminal ends in the prompt, which is also how its first line begins.
_PROMPT = re.compile(r"([^@]*@.*|PS .*)?[#$%>]")


def broken_line(saved: Saved) -> str | None:
    """Listings repeat themselves, so a last line that is only the start of an earlier one was cut off."""
    *earlier, last = [line.strip().translate(_ALL_DIGITS_ALIKE) for line in saved.lines() if line.strip()] or [""]
    if last in earlier or _PROMPT.fullmatch(last) or saved.raw().rstrip(b"\0").endswith(b"\n"):
        return None
    return "its last line is cut off" if any(line.startswith(last) for line in earlier) else None
