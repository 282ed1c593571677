"""Documentation that the modules for subnet managers share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  opensm:
    description:
      - The options of M(railwright.fabric.opensm) as one mapping, such as C(lookup('railwright.fabric.options',
        'opensm')) gives. Put no secret key in it.
    type: dict
  secrets:
    description: Lines of opensm.conf that hold a secret key, such as C(sm_key 0x1234). They appear in no output.
    type: list
    elements: str
"""
