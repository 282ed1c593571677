"""Makes a large module start sooner on its host. Import it before the rest of the collection.

Ansible ships source in a zip file, so a host compiles all of it at every call.
"""

from __future__ import annotations

import gc
import sys
import zipimport


class _CompilesOnce(zipimport.zipimporter):
    def get_filename(self, fullname: str) -> str:
        """The standard importer compiles the whole file to answer this, and then again to load it."""
        stem = f"{self.archive}/{self.prefix}{fullname.rpartition('.')[2]}"
        return f"{stem}/__init__.py" if self.is_package(fullname) else f"{stem}.py"


if isinstance(globals().get("__loader__"), zipimport.zipimporter):
    sys.path_hooks.insert(0, _CompilesOnce)
    sys.path_importer_cache.clear()
    # The process lives for a moment, and garbage collection would only walk what it has just imported.
    gc.disable()
    gc.freeze()
