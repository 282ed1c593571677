"""Where UFM keeps its subnet manager's settings. It rewrites its files at every start, so they are set by hand."""

from __future__ import annotations

UFM_HOME = "/opt/ufm"
UFM_CONFIG = f"{UFM_HOME}/files/conf/opensm/opensm.conf"
UFM_LOG = f"{UFM_HOME}/files/log/opensm.log"
GV_CFG = f"{UFM_HOME}/files/conf/gv.cfg"


def how_to_set(key: str, value: str, config_file: str = UFM_CONFIG) -> str:
    setting = f"In {config_file} set `{key} {value}`."
    if key == "sharp_enabled":
        setting = f"In {GV_CFG}, under [Sharp], set `sharp_enabled = {str(value == '2').lower()}`."
    return f"{setting} Then restart UFM in a maintenance window."
