from railwright.inspection.kind import Saved
from railwright.inspection.kinds.validation import KINDS

BY_NAME = {kind.name: kind for kind in KINDS}


def judged(lines, kind="nccl-run", **variables):
    return BY_NAME[kind].judge(Saved("saved", lambda: iter(lines), bytes, variables))


def finding(report, check):
    [found] = [each for each in report.findings if each.check == f"validate.{check}"]
    return found
