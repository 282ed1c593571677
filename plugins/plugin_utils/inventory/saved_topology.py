"""A saved topology on the controller, where only ansible-core can be counted on."""

from __future__ import annotations

import codecs
import gzip
import zlib
from pathlib import Path

from ...module_utils.core.errors import InputError

# A subnet of 48,000 ports, which is all that LIDs allow, takes about 40 MiB.
SIZE_LIMIT = 128 * 2**20


def read_saved(path: Path) -> str | None:
    """Its text, whether gzipped or from PowerShell. None when there is no such file."""
    try:
        with path.open("rb") as stream:
            data = (gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream).read(SIZE_LIMIT + 1)
    except FileNotFoundError:
        return None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    if len(data) > SIZE_LIMIT:
        raise InputError(f"{path} is larger than {SIZE_LIMIT // 2**20} MiB, the limit for a topology.")
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return data.decode(encoding, "replace")
