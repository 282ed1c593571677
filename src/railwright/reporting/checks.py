"""What merging results and applying waivers can find."""

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Check

COVERAGE = Check(
    "report.coverage",
    "Every host of the inventory is in one of the merged results, and no slice that --slices expects is missing.",
    "Run the missing slice and merge again. If the rest was left out on purpose, give --partial.",
)
READABLE = Check(
    "report.readable",
    "Every file that was to be merged is a complete Railwright result.",
    "Run that slice again, with --format json --output FILE.",
)
WAIVER = Check(
    "report.waiver",
    "No waiver has passed its expiry date. An expired one hides nothing.",
    "Remove the waiver, or give it a later date.",
)
