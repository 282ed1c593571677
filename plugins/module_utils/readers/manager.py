"""OpenSM and SHARP on one subnet manager."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.backup import await_change
from ..core.errors import HostError
from ..core.findings import Status
from ..core.host import Host
from ..core.module import describe
from ..opensm.arguments import opensm_settings
from ..opensm.assess import examine
from ..opensm.fabric import assess_managers
from ..sharp import checks as sharp_checks
from ..sharp.assess import assess as assess_sharp
from ..sharp.settings import parse_settings as sharp_settings


def read(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    if options.get("wait"):
        await_change(host)
    examined = examine(host, opensm_settings(options), deep=bool(options.get("deep")))
    assessment = examined.assessment
    if options.get("sharp") is not None:
        settings = sharp_settings({**options["sharp"], "secrets": options.get("sharp_secrets")})
        try:
            assessment.extend(assess_sharp(host, settings, examined))
        except HostError as error:
            status: Status = "advice" if settings.enabled is None else "unknown"
            assessment.findings.append(sharp_checks.PREREQUISITE(status, str(error), blocks=("sharp",)))
    if options.get("with_managers"):
        assessment.extend(assess_managers(host, examined.seen))
    return {**describe(assessment), "machine": host.identity()}
