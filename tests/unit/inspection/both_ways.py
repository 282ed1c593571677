"""One file and one set of variables, judged on a host as drift does it, and as a saved file."""

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.assess import examine
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.sharp import assess as sharp
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.settings import parse_settings as sharp_settings
from railwright.inspection.judging import inspect_files


def options(role, variables):
    return {name.removeprefix(f"{role}_"): value for name, value in variables.items() if name.startswith(f"{role}_")}


def on_manager(host, variables):
    examined = examine(
        host, parse_settings({**options("opensm", variables), "sharp_state": variables.get("sharp_state")})
    )
    return (
        examined.assessment.findings
        + sharp.assess(host, sharp_settings(options("sharp", variables)), examined).findings
    )


def as_saved(folder, kind, text, variables):
    (folder / "saved").write_bytes(text.encode(errors="surrogateescape"))
    return inspect_files([str(folder / "saved")], kind, variables).findings


def verdicts(judge, *arguments, keep=lambda finding: True):
    """What is not well, or why the variables were refused. Of a misread line, OpenSM's words differ from ours."""
    try:
        findings = [finding for finding in judge(*arguments) if finding.status != "ok" and keep(finding)]
    except InputError as error:
        return {problem.rpartition("/saved: ")[2] for problem in error.problems}
    return {
        (each.check, each.status)
        if each.check == "opensm.syntax"
        else (each.check, each.status, each.subject, each.expected, each.configured)
        for each in findings
    }
