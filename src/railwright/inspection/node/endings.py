"""Tells a listing that was cut off from one that only lost its last line feed."""

from railwright.inspection.kind import Saved

_ALL_DIGITS_ALIKE = str.maketrans("123456789abcdef", "0" * 15)


def broken_line(saved: Saved) -> str | None:
    """Listings repeat themselves, so a last line that only begins as others do is no whole line."""
    *earlier, last = [line.strip().translate(_ALL_DIGITS_ALIKE) for line in saved.lines() if line.strip()] or [""]
    if last not in earlier and any(line.startswith(last) for line in earlier) and not saved.raw().endswith(b"\n"):
        return "its last line breaks off"
    return None
