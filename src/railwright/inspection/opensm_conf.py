"""Reads a saved opensm.conf as OpenSM would, with no OpenSM at hand."""

import codecs
import difflib
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.files import decode
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.core.secrets import NEW_HIDDEN
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import suggestion
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import checks, conf
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.engines import (
    ENGINES,
    engine_named,
    listed_engines,
)
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.judge_file import imaginary_keys, silent_mistakes
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.keys import IMAGINARY_KEYS
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import Settings, parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.wanted import wanted_keys
from ansible_collections.railwright.fabric.plugins.module_utils.sharp import checks as sharp_checks
from ansible_collections.railwright.fabric.plugins.plugin_utils.report import Report
from railwright.inspection.kind import Saved
from railwright.inspection.opensm_keys import BOOLEAN_KEYS, KNOWN_KEYS, LIMITS, NUMERIC_KEYS

MOST_LINES = 5000
_KEY = re.compile(r"[a-z][a-z0-9_]*")
_FIRST_WORD = re.compile(r"^[ \t]*[^ \t#\n]+", re.MULTILINE)
_LONG_NUMBER = re.compile(r"0[xX][0-9a-fA-F]+|[0-9]{4}[0-9a-fA-F]*")
# Closer than this to a known key, a name is a slip; further off, it may be a newer build's key.
_SLIP = 0.9


def recognise(lines: list[str]) -> int:
    names = [conf.key_name(entry.key).lower() for entry in conf.entries("\n".join(lines))]
    known = sum(name in KNOWN_KEYS or name in IMAGINARY_KEYS for name in names)
    return 0 if known == 0 or known * 3 < len(names) else 2


def judge(saved: Saved) -> Report:
    raw = saved.raw()
    if not recognise(list(saved.lines())[:MOST_LINES]) and b"routing_engine " not in raw:
        raise InputError("It holds none of OpenSM's keys, so it is not an opensm.conf.")
    if b"\0" in raw:
        message = "The file is UTF-16 or holds NUL bytes, so OpenSM understands none of it and uses its defaults."
        finding = checks.SYNTAX("fault", message, fix="Save it as ASCII or UTF-8.")
        return Report(kind="opensm-conf", facts={"effective": {}}, findings=[finding])
    text = _without_stray_numbers(decode(raw))
    entries = conf.entries(text)
    if len(entries) > MOST_LINES:
        raise InputError(f"It has over {MOST_LINES} settings, and OpenSM has a few hundred keys. Check the file.")
    effective, syntax = _read(entries)
    syntax += [*silent_mistakes(text, BOOLEAN_KEYS), *_duplicates(entries)]
    if not any(finding.status == "fault" for finding in syntax):
        syntax.append(checks.SYNTAX("ok", "OpenSM understands every line."))
    settings = parse_settings({**saved.role("opensm"), "sharp_state": saved.variables.get("sharp_state")})
    findings = [*syntax, *imaginary_keys(conf.parse(text)), *_routing(effective), *_declared(settings, effective)]
    shown = {key: conf.shown(key, value) for key, value in effective.items()}
    return Report(kind="opensm-conf", facts={"effective": shown}, findings=findings)


def _without_stray_numbers(text: str) -> str:
    """Findings quote a line's first word. A long number in it may be a secret that has lost the space before it."""
    return _FIRST_WORD.sub(lambda word: _LONG_NUMBER.sub("(number)", word[0]), text)


def _read(entries: list[conf.Entry]) -> tuple[dict[str, str], list[Finding]]:
    effective: dict[str, str] = {}
    findings = []
    for entry in entries:
        key, value, where = entry.key, entry.value, f"line {entry.line}"
        if conf.key_name(key).lower() in IMAGINARY_KEYS or key == decode(codecs.BOM_UTF8):
            continue
        if key not in KNOWN_KEYS:
            findings.append(_unknown_key(entry))
            if findings[-1].status == "advice":
                effective[key] = value
        elif key in BOOLEAN_KEYS:
            effective[key] = "TRUE" if value == "TRUE" else "FALSE"
        elif key in NUMERIC_KEYS and conf.number(value) is None:
            if not conf.is_secret(key):
                message = f"{key} is not a number, so OpenSM skips the line."
                findings.append(checks.SYNTAX("fault", message, subject=where, configured=value[:80] or "nothing"))
        elif key in LIMITS and not 0 <= (conf.number(value) or 0) <= LIMITS[key][0]:
            highest, effective[key] = LIMITS[key]
            message = f"{key} is not from 0 to {highest}, so OpenSM uses its default."
            findings.append(checks.SYNTAX("fault", message, subject=where, configured=value, actual=effective[key]))
        else:
            effective[key] = value
    return effective, findings


def _unknown_key(entry: conf.Entry) -> Finding:
    name, where = conf.key_name(entry.key), f"line {entry.line}"
    if name.startswith(decode(codecs.BOM_UTF8)):
        message = "A byte-order mark is glued to the first key, so OpenSM skips that line."
        return checks.SYNTAX("fault", message, subject=where, fix="Save the file without the mark.")
    if name != entry.key:
        return checks.SYNTAX("fault", f"OpenSM skips this line. Write '{name} VALUE', with a space.", subject=where)
    if not _KEY.fullmatch(name) or difflib.get_close_matches(name, KNOWN_KEYS, 1, _SLIP):
        message = f"OpenSM has no key {name!r}, and skips the line.{suggestion(name.lower(), KNOWN_KEYS)}"
        return checks.SYNTAX("fault", message, subject=where)
    fix = "Check it with `opensm -F FILE -c /dev/null` on the subnet manager."
    return checks.SYNTAX(
        "advice", f"Railwright does not know the key {name}; a newer OpenSM may.", subject=where, fix=fix
    )


def _duplicates(entries: list[conf.Entry]) -> Iterator[Finding]:
    values = Counter(key for key, _ in {(entry.key, entry.value) for entry in entries})
    for key in sorted(key for key, count in values.items() if count > 1 and key in KNOWN_KEYS):
        if not key.startswith("cc_ca_"):  # Those take one line for each service level.
            yield checks.SYNTAX("advice", "The key is set more than once, and the last line wins.", subject=key)


def _routing(keys: Mapping[str, str]) -> Iterator[Finding]:
    names = listed_engines(keys.get("routing_engine"))
    for name in names:
        if name not in ENGINES:
            message = f"No OpenSM has an engine {name[:40]!r}; it is passed over.{suggestion(name, ENGINES)}"
            yield checks.ENGINE("fault", message, subject="routing_engine", fix="Write 'routing_engine NAME'.")
    engine = engine_named(next((name for name in names if name in ENGINES), "minhop"))
    if engine.adaptive and 0 in (conf.number(keys.get("ar_mode")), conf.number(keys.get("ar_sl_mask"))):
        message = f"{engine.name} is adaptive, but ar_mode or ar_sl_mask is 0, which turns adaptive routing off."
        yield checks.ADAPTIVE_ROUTING(
            "advice", message, fix="If that is not meant, set ar_mode 3 and ar_sl_mask 0xFFFF."
        )
    if engine.uses_roots and engine.upstream and not conf.path_in(keys, "root_guid_file"):
        message = f"Without root_guid_file, {engine.name} guesses the roots, and one cut cable can spoil the guess."
        yield checks.GUID_FILES(
            "advice", message, fix="Name a file with the spines' GUIDs; the opensm role writes one."
        )
    if keys.get("sharp_enabled") == "2" and conf.path_in(keys, "routing_engine") and not engine.sharp:
        fix = "Use ar_updn, updn, ar_ftree, ftree or dfp2."
        yield sharp_checks.PREREQUISITE("fault", f"SHARP is on, but cannot run over {engine.name}.", fix=fix)
    if keys.get("sharp_enabled") == "1":
        yield sharp_checks.PREREQUISITE("advice", "sharp_enabled 1 disables SHARP.", fix="To enable it, write 2.")


def _declared(settings: Settings, keys: Mapping[str, str]) -> Iterator[Finding]:
    """Only what was given with -e."""
    kinds = {**dict.fromkeys(BOOLEAN_KEYS, "FALSE"), **keys}
    wanted = wanted_keys(settings, kinds, nvidia="congestion_control" not in keys)
    differing = {key: value for key, value in wanted.items() if not conf.same_value(value, keys.get(key))}
    for key, value in differing.items():
        yield checks.CONFIG(
            "drift",
            "opensm.conf does not say what is declared.",
            subject=key,
            expected=conf.shown(key, value, NEW_HIDDEN),
            configured=conf.shown(key, keys.get(key)) or "not set",
        )
    if wanted and not differing:
        yield checks.CONFIG("ok", "opensm.conf says what is declared.")
