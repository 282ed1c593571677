"""The sharp role's options."""

from __future__ import annotations

from typing import Any

from ...module_utils.core.errors import InputError
from ...module_utils.sharp.settings import parse_settings
from ..inventory.site import Site
from .opensm import without_secrets

# How many nodes, spread over the inventory, are tried until one can run sharp_hello.
TEST_HOSTS = 3


def options(site: Site) -> dict[str, Any]:
    given = site.role("sharp")
    settings = parse_settings(given)
    if settings.enabled and site.belongs_to("subnet_managers") and site.belongs_to("gpu_nodes"):
        raise InputError(
            "sharp_state: SHARP's manager cannot run on a compute node, and this subnet manager is also a GPU node. "
            "Move the subnet manager to a host of its own."
        )
    if settings.test_host in site.group("subnet_managers"):
        raise InputError("sharp_test_host: SHARP refuses clients on a subnet manager's port. Name a compute node.")
    candidates = [settings.test_host] if settings.test_host else site.group("gpu_nodes")
    test_hosts = candidates[:: max(1, len(candidates) // TEST_HOSTS)][:TEST_HOSTS]
    return {**without_secrets(given), "enabled": settings.enabled, "test_hosts": test_hosts}
