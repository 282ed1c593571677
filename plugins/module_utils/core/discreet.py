"""A module whose options may hold a site's secrets among its other values."""

from __future__ import annotations

from typing import Any, Optional

from .arguments import VariablesModule
from .secrets import without_credentials

_LONGEST_LOG = 2**15


class DiscreetModule(VariablesModule):
    """Ansible's own no_log would blank out every value in the option, wherever the same text occurs in the result."""

    def log(self, msg: str, log_args: Optional[dict[str, Any]] = None) -> None:
        is_unfit = len(msg) > _LONGEST_LOG or without_credentials(self.params) != self.params
        super().log("Invoked" if is_unfit else msg, None if is_unfit else log_args)

    def exit_json(self, **result: Any) -> None:
        super().exit_json(**self._with_invocation(result))

    def fail_json(self, msg: str, **result: Any) -> None:
        super().fail_json(msg, **self._with_invocation(result))

    def _with_invocation(self, result: dict[str, Any]) -> dict[str, Any]:
        return {"invocation": {"module_args": without_credentials(self.params)}, **result}
