# Written by scripts/generate.py from plugin_utils/subjects/table.py. Change that, and run it.
"""A GPU node's subjects, in order. Importing this sends them all to a host, and registers their kinds of step."""

from __future__ import annotations

from ..acs import assess as acs_assess
from ..acs import settings as acs_settings
from ..firmware import assess as firmware_assess
from ..firmware import settings as firmware_settings
from ..gpudirect import assess as gpudirect_assess
from ..gpudirect import settings as gpudirect_settings
from ..health import assess as health_assess
from ..health import settings as health_settings
from ..nccl import assess as nccl_assess
from ..nccl import settings as nccl_settings
from .subject import NodeSubject

SUBJECTS = {
    "firmware": NodeSubject(
        "firmware",
        firmware_settings.parse_settings,
        firmware_assess.assess,
        changes=False,
        reads_deeply=True,
    ),
    "acs": NodeSubject(
        "acs",
        acs_settings.parse_settings,
        acs_assess.assess,
        changes=True,
        reads_deeply=False,
    ),
    "gpudirect": NodeSubject(
        "gpudirect",
        gpudirect_settings.parse_settings,
        gpudirect_assess.assess,
        changes=True,
        reads_deeply=False,
    ),
    "nccl": NodeSubject(
        "nccl",
        nccl_settings.parse_settings,
        nccl_assess.assess,
        changes=True,
        reads_deeply=False,
    ),
    "health": NodeSubject(
        "health",
        health_settings.parse_settings,
        health_assess.assess,
        changes=True,
        reads_deeply=False,
    ),
}
