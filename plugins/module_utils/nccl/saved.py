"""Takes a saved nccl.conf through drift's judges, as the file of a node whose hardware is not known."""

from __future__ import annotations

from collections.abc import Collection

from ..core.findings import Finding
from . import checks
from .assess import judge_site_keys, judge_text, not_yet_applied, plan_file
from .derive import declared_in, derive_without_hardware
from .document import Document
from .enroot import judge_environment_file
from .formats import CONF
from .lint import Context
from .reading import split_lines
from .settings import NcclSettings
from .variables import ADAPTIVE_ROUTING


def judge_saved(text: str, settings: NcclSettings, given: Collection[str]) -> list[Finding]:
    """`given` names the variables that were passed, which may be only some of a site's."""
    now = Document(text, CONF)
    if not given and settings == NcclSettings():
        return judge_text(text, _context(settings, now))
    model, findings = derive_without_hardware(settings, now, given)
    wanted = now.rewritten(model, settings.exclusive)
    differences = plan_file(CONF.default_path, now, wanted).findings
    if _without_comments(wanted) == _without_comments(now):  # Copies often lose comments, and NCCL ignores them.
        differences = [checks.CONFIGURED("ok", "The file matches the given variables.")]
    findings += [*differences, *judge_site_keys(CONF.default_path, wanted)]
    return findings + not_yet_applied(judge_text(wanted.text or "", _context(settings, wanted)), now, wanted)


def judge_declared(settings: NcclSettings) -> tuple[dict[str, str], list[Finding]]:
    """The values that these settings would write on a node with no file yet, and what is wrong with them."""
    empty = Document(None, CONF)
    wanted = empty.rewritten(derive_without_hardware(settings, empty, ())[0], settings.exclusive)
    findings = judge_text(wanted.text or "", _context(settings, wanted)) + judge_environment_file(settings)
    return wanted.values, [finding for finding in findings if finding.status != "ok"]


def _without_comments(document: Document) -> list[str]:
    return sorted(line for line in split_lines(document.text or "") if line.strip() and not line.startswith("#"))


def _context(settings: NcclSettings, document: Document) -> Context:
    """Only adaptive routing counts as derived. The other values depend on the hardware, which is unknown here."""
    entry = document.managed.get(ADAPTIVE_ROUTING)
    is_derived = entry is not None and entry.value == "1" and declared_in(entry.reason) is None
    return Context(
        adaptive_levels=settings.service_levels if settings.adaptive_routing else (),
        derived=[ADAPTIVE_ROUTING] if is_derived else (),
    )
