"""railwright-node"""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from ..core.errors import InputError, RailwrightError
from ..core.findings import Finding, apply_command
from ..core.host import Host
from ..gpudirect.settings import parse_pairs
from ..node import checks as node_checks
from ..node import saved
from ..node.hardware import read_hardware
from . import checks, formats, memory
from .check import check_node, counting, own_options
from .limited import within
from .settings import HealthSettings, read_settings

_BY_SUFFIX = {".json": "json", ".xml": "junit", ".prom": "prometheus"}


def main(arguments: Sequence[str], version: str) -> int:
    asked, host = _parser(version).parse_args(arguments), Host()
    try:
        if os.geteuid() != 0:
            raise InputError("Only root can read the ACS bits. Run it with sudo.")
        return _apply(host) if asked.command == "apply" else _check(host, asked)
    except RailwrightError as error:
        print(f"railwright-node: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1


def _parser(version: str) -> argparse.ArgumentParser:
    codes = "Exit codes: 0 all is well, 1 failed, 2 bad input, 3 drift or a fault, 4 unknown."
    parser = argparse.ArgumentParser("railwright-node", description="This GPU node checks itself.", epilog=codes)
    parser.add_argument("--version", action="version", version=f"railwright-node {version}")
    commands = parser.add_subparsers(dest="command", required=True)
    check = commands.add_parser("check", help="Judge this node by its saved settings.", epilog=codes)
    check.add_argument(
        "--format",
        choices=[*formats.RENDERERS, "line"],
        type=str.lower,
        help="Default: text, or what --output ends in. line says only whether the node may run jobs.",
    )
    check.add_argument("--output", "-o", metavar="FILE", help="Write the result to this file atomically.")
    check.add_argument("--no-drain", action="store_true", help="Do not ask the scheduler, whatever health_drain says.")
    check.add_argument("--await-rails", action="store_true", help="First wait up to health_boot_wait for the rails.")
    commands.add_parser("apply", help="Set this node as its image says, and print the kernel parameters that it needs.")
    return parser


def _check(host: Host, asked: argparse.Namespace) -> int:
    settings, findings, facts = HealthSettings(), list[Finding](), dict[str, Any]()
    try:
        options = own_options(host)
        settings = read_settings(options)
    except RailwrightError as error:
        findings.append(node_checks.SAVED("unknown", str(error), subject="health", fix=apply_command("health")))
    else:
        if asked.await_rails:
            within(time.monotonic() + settings.boot_wait, lambda: _await_rails(host, options))
        findings, facts = _check_in_time(host, settings, options, may_drain=settings.drain and not asked.no_drain)

    form = asked.format or _BY_SUFFIX.get(os.path.splitext(asked.output or "")[1].lower(), "text")
    if form == "line":
        findings = counting(findings, settings, "drift", "fault") + counting(findings, settings, "unknown")
        text = _line(findings, is_drained=bool(facts.get("drained")))
    else:
        text = formats.RENDERERS[form](formats.Result(host.identity()["hostname"] or "This node", findings, facts))
    if asked.output in (None, "-"):
        sys.stdout.write(text)
    else:
        host.write_text(os.path.abspath(asked.output), text)
    return formats.exit_code(findings)


def _await_rails(host: Host, options: dict[str, Any]) -> list[None]:
    while True:
        hardware = read_hardware(host, parse_pairs(options))
        ports = [port for rail in hardware.used_rails for port in hardware.ports_of(rail)]
        if ports and all(port.state == "active" for port in ports):
            return []
        time.sleep(1)


def _check_in_time(
    host: Host, settings: HealthSettings, options: dict[str, Any], *, may_drain: bool
) -> tuple[list[Finding], dict[str, Any]]:
    until = time.monotonic() + settings.timeout

    def work() -> Iterator[tuple[list[dict[str, Any]], dict[str, Any]]]:
        try:
            verdict = check_node(host)
        except Exception as error:  # noqa: BLE001  Whatever it is, the node is unknown.
            said = str(error) if isinstance(error, RailwrightError) else f"The check raised {type(error).__name__}."
            yield [vars(node_checks.READABLE("unknown", said))], {}
            yield [], {}
            return
        yield [vars(finding) for finding in verdict.findings], verdict.facts
        if may_drain:
            from .drain import fleet_of, follow  # Imported late, for a site that does not drain.

            problem = next(map(formats.described, counting(verdict.findings, settings, "drift", "fault")), None)
            asking = Host(host.root).with_variables(options.get("scheduler_variables"))
            service = follow(fleet_of(asking, options.get("scheduler")), settings, problem, verdict.well_for, until)
            host.write_text(memory.SCHEDULER_PATH, saved.document(vars(service.finding)))
            yield [vars(service.finding)], {"drained": service.is_drained}

    parts = within(until, work)
    findings = [Finding(**{**each, "blocks": tuple(each["blocks"])}) for found, _ in parts for each in found]
    if len(parts) < 1 + may_drain:
        what = "The scheduler did not answer" if parts else "The node was not read"
        findings.append(checks.FINISHED("unknown", f"{what} within health_timeout, {settings.timeout} s."))
    return findings, {name: value for _, facts in parts for name, value in facts.items()}


def _line(problems: Sequence[Finding], *, is_drained: bool) -> str:
    if not problems:
        return "drained: it resumes itself once it has stayed well\n" if is_drained else "ok\n"
    more = f" (and {len(problems) - 1} more)" * (len(problems) > 1)
    return f"{'drained' if is_drained else problems[0].status}: {formats.described(problems[0])}{more}\n"


def _apply(host: Host) -> int:
    from .apply import apply_image  # Imported late: a check does not need it.

    applied = apply_image(host)
    for change in applied.changes:
        before, after = (change[side] or "(none)" for side in ("before", "after"))
        print(f"{change['role']}  {change['target']}: {before} -> {after}")
    for failure in applied.failures:
        print(f"FAULT {formats.described(failure)}")
    print(f"Kernel parameters that the boot server must pass: {applied.kernel_parameters or 'none'}")
    return 1 if applied.failures else 0
