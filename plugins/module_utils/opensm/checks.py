"""The checks on subnet managers."""

from __future__ import annotations

from ..core.findings import APPLY_FABRIC, Check

READABLE = Check(
    "opensm.readable",
    "OpenSM's program, service and files could be found and read.",
    "Mend what the message names. opensm_service and opensm_config_file say where OpenSM is.",
)
CAPABILITY = Check(
    "opensm.capability",
    "The installed OpenSM can do what is declared.",
    "Install NVIDIA's OpenSM (from DOCA or MLNX_OFED), or declare a static engine such as ftree and no SHARP.",
)
CONFIG = Check(
    "opensm.config",
    "opensm.conf and the files that it names say what is declared.",
    APPLY_FABRIC,
)
SYNTAX = Check(
    "opensm.syntax",
    "OpenSM understands every line of its files. It skips the others and starts anyway.",
    "Correct or remove the line.",
)
IMAGINARY_KEY = Check(
    "opensm.imaginary_key",
    "opensm.conf does not rely on routing_algorithm or adaptive_routing, which no OpenSM reads.",
    "Declare opensm_routing_algorithm and opensm_adaptive_routing, which write the real keys.",
)
FLOWLET = Check(
    "opensm.flowlet",
    "Says that flowlet and per-packet adaptive routing are one setting to OpenSM.",
    "Write opensm_adaptive_routing: true.",
)
LEFTOVER_KEY = Check(
    "opensm.leftover_key",
    "No key that Railwright once set has dropped out of the inventory.",
    "Declare the key again, or remove it with a null in opensm_options.",
)
SECRET_FILE = Check(
    "opensm.secret_file",
    "No secret key is in an opensm.conf that every user of the host can read. An existing file keeps its mode.",
    "Run `chmod o-r` on it. That can count as a save, after which the next rollout restarts OpenSM.",
)
GUID_FILES = Check(
    "opensm.guid_files",
    "The root and compute-node GUIDs that the engine needs could be derived from the fabric.",
    "Mend the discovery, or list the GUIDs in opensm_root_guids and opensm_compute_guids.",
)
UFM = Check(
    "opensm.ufm",
    "A subnet manager that UFM runs has the declared settings. Railwright never edits UFM's files.",
    "Make the settings by hand, and restart UFM in a maintenance window.",
)
RUNNING = Check("opensm.running", "OpenSM runs on every subnet manager host.", APPLY_FABRIC)
LOADED = Check(
    "opensm.loaded",
    "The running OpenSM has loaded what its files say, and the last change was proved.",
    APPLY_FABRIC,
)
ENGINE = Check(
    "opensm.engine",
    "The master routed with the declared engine, and did not fall back in silence.",
    "Mend what OpenSM names, or choose another engine. `railwright rehearse` tries one on a copy of the fabric.",
)
SWEEP = Check(
    "opensm.sweep",
    "The master's latest sweep ended in SUBNET UP.",
    "Read the errors at the end of OpenSM's log.",
)
MASTER = Check(
    "opensm.master",
    "The fabric has one master, and it is the host with the highest priority.",
    "Find out why the preferred host lost the election: its link, its sm_key or its log.",
)
STANDBY = Check(
    "opensm.standby",
    "A standby subnet manager is ready to take over.",
    APPLY_FABRIC,
)
STRANGER = Check(
    "opensm.stranger",
    "Every subnet manager on the fabric is in the inventory.",
    "Stop it (on a managed switch: no ib sm), add its host to the inventory, or list it in opensm_known_managers.",
)
ALIKE = Check(
    "opensm.alike",
    "All subnet managers have the same settings. A new master reprograms the fabric from its own files.",
    "Declare the setting for all of them, or copy the right file across.",
)
ADAPTIVE_ROUTING = Check(
    "opensm.adaptive_routing",
    "ibdiagnet finds adaptive routing enabled on every switch. The engine's log line is no proof of that.",
    "Run `ibdiagnet -r` and check the firmware of the switches that lack it.",
)
IBDIAGNET = Check(
    "opensm.ibdiagnet",
    "No stage in a saved output of ibdiagnet found an error.",
    "Read that stage's lines in ibdiagnet2.log.",
)
