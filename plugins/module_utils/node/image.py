"""What a node that boots from an image will have after its next boot. Only what the image did at this boot shows it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.files import digest
from ..core.findings import Finding
from ..core.host import Host
from . import checks, saved

# By role, the options that `railwright image` has put into the image. No rollout writes it.
SETTINGS = "/etc/railwright/image.json"
# By role, the digest of those that were applied while the node booted, or null where that failed.
APPLIED = "/run/railwright/image-applied.json"


def digest_of(options: Mapping[str, Any]) -> str:
    return str(digest(saved.document(saved.declared_form(options))))


def judge_image(host: Host, role: str, options: Mapping[str, Any], sign: str) -> Finding:
    applied = saved.load_if_whole(host, APPLIED) or {}
    if role not in applied:
        message = f"The node boots from an image ({sign}) that did not apply Railwright's settings at this boot."
        return checks.IMAGE("fault", f"{message} A reboot loses them.", subject=role)
    if applied[role] is None:
        fix = "See why on the node: sudo railwright-node apply"
        return checks.IMAGE("fault", "The node's image failed to apply its settings at boot.", subject=role, fix=fix)
    if applied[role] != digest_of(options):
        message = "The node booted from an image with other settings than are declared. A reboot may bring them back."
        return checks.IMAGE("fault", message, subject=role, expected=digest_of(options), actual=applied[role])
    return checks.IMAGE("ok", "The node's image applied the declared settings at this boot.", subject=role)
