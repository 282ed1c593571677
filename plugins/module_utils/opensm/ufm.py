"""How a UFM host is known, and where UFM keeps its settings. It rewrites its files, so they are set by hand."""

from __future__ import annotations

from ..core.host import Host
from ..core.services import Process
from ..core.unit_files import read_unit_files

UFM_HOME = "/opt/ufm"
UFM_CONFIG = f"{UFM_HOME}/files/conf/opensm/opensm.conf"
UFM_LOG = f"{UFM_HOME}/files/log/opensm.log"
UFM_SHARP_CONFIG = f"{UFM_HOME}/files/conf/sharp/sharp_am.cfg"
GV_CFG = f"{UFM_HOME}/files/conf/gv.cfg"
_HA_STATE = "/var/lib/ufm_ha/ha_state"


def is_installed(host: Host) -> bool:
    """Also on the standby of a pair, which runs no OpenSM and has none of the files: only the master mounts them."""
    unit = read_unit_files(host, "ufm-enterprise")
    has_unit = unit.main is not None and not unit.is_masked
    return has_unit or host.which("ufm_ha_cluster") is not None or host.path(_HA_STATE).exists()


def is_ufms(process: Process) -> bool:
    return any(path.startswith(f"{UFM_HOME}/") for path in (process.argv[0], process.option("-F", "--config") or ""))


def how_to_set(key: str, value: str, config_file: str = UFM_CONFIG) -> str:
    setting = f"In {config_file} set `{key} {value}`."
    if key == "sharp_enabled":
        setting = f"In {GV_CFG}, under [Sharp], set `sharp_enabled = {str(value == '2').lower()}`."
    return f"{setting} Then restart UFM in a maintenance window."
