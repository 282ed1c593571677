"""The part of an opensm.conf that affects routing. Nothing else of it reaches the rehearsal's OpenSM."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.files import decode
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import format_guid
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import conf
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.engines import (
    NO_FALLBACK,
    Engine,
    engine_named,
    listed_engines,
)
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.keys import IMAGINARY_KEYS
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import Layout

from .checks import CANDIDATE
from .twin import Twin

ROOTS, COMPUTE_NODES = "root_guid_file", "cn_guid_file"
# A list of what is kept, not of what is dropped, so that guid, the secret keys, plugins, the console, output paths
# and whatever a later OpenSM adds are all left behind.
ROUTING_KEYS = (
    "avoid_throttled_links",
    "connect_roots",
    "do_mesh_analysis",
    "guid_routing_order_no_scatter",
    "lash_start_vl",
    "lmc",
    "lmc_esp0",
    "max_op_vls",
    "max_reverse_hops",
    "nue_include_switches",
    "nue_max_num_vls",
    "port_profile_switch_nodes",
    "port_shifting",
    "qos",
    "quasi_ftree_indexing",
    "scatter_ports",
)
# The files that engines read, with the engines that read each; none for all.
INPUT_FILES: dict[str, tuple[str, ...]] = {
    ROOTS: ("updn", "ftree"),
    COMPUTE_NODES: ("ftree", "dfsssp", "sssp"),
    "io_guid_file": ("ftree", "dfsssp", "sssp"),
    "ids_guid_file": ("updn",),
    "torus_config": ("torus-2QoS",),
    "lfts_file": ("file",),
    "lid_matrix_dump_file": ("file",),
    "guid_routing_order_file": (),
    "hop_weights_file": (),
    "port_prof_ignore_file": (),
    "port_search_ordering_file": (),
}
FILE_LIMIT = 256 * 2**20

_OWN_KEYS = {
    "log_file": "opensm.log",
    "force_log_flush": "TRUE",
    "dump_files_dir": ".",
    # These default to the machine's own files in /etc/opensm.
    "partition_config_file": "absent",
    "qos_policy_file": "absent",
    "prefix_routes_file": "absent",
    "per_module_logging_file": "absent",
    "torus_config": "absent",
    # A busy machine must not look like a fabric that loses packets.
    "transaction_timeout": "10000",
    "long_transaction_timeout": "10000",
}
_GUID = re.compile(r"\b0[xX][0-9a-fA-F]{9,16}\b")


@dataclass(frozen=True)
class Candidate:
    keys: Mapping[str, str]
    # The text of each input file, by its key.
    files: Mapping[str, str] = field(default_factory=dict)

    @property
    def engines(self) -> list[Engine]:
        return [engine_named(name) for name in listed_engines(self.keys.get("routing_engine"))]

    @property
    def static_engines(self) -> list[str]:
        """What upstream OpenSM is asked to try, up to the first engine of NVIDIA's that nothing here stands in for."""
        names = []
        for engine in self.engines:
            if engine.nvidia and not engine.static_base:
                break
            names.append(engine.static_base or engine.name)
        return names

    @property
    def forbids_fallback(self) -> bool:
        return NO_FALLBACK in re.split(r"[,\s]+", self.keys.get("routing_engine", ""))

    @property
    def routing_identity(self) -> str:
        """Equal for candidates that differ only in what routing ignores, such as a priority."""
        return repr([self.keys.get(key) for key in ("routing_engine", *ROUTING_KEYS, *INPUT_FILES)] + [self.files])

    def missing_files(self) -> list[str]:
        """The keys of files that these engines would read, but that the rehearsal does not have."""
        used = [key for key, readers in INPUT_FILES.items() if not readers or set(readers) & set(self.static_engines)]
        return [key for key in used if conf.path_in(self.keys, key) and key not in self.files]

    def with_engine(self, routing_engine: str) -> "Candidate":
        return replace(self, keys={**self.keys, "routing_engine": routing_engine})

    def with_guids(self, key: str, guids: Iterable[int]) -> "Candidate":
        return replace(self, files={**self.files, key: "".join(f"{format_guid(guid)}\n" for guid in guids)})

    def with_derived(self, layout: Layout, keys: Iterable[str] = (ROOTS, COMPUTE_NODES)) -> "Candidate":
        """With the GUID files that Railwright derives from the cabling."""
        candidate = self
        for key, guids in {ROOTS: layout.root_guids(), COMPUTE_NODES: layout.compute_port_guids()}.items():
            candidate = candidate.with_guids(key, guids) if key in keys and guids else candidate
        return candidate

    def render(self, twin: Twin) -> dict[str, str]:
        """The files for the twin's OpenSM, by their names in its private folder."""
        engines = ",".join(self.static_engines + [NO_FALLBACK] * self.forbids_fallback)
        keys = {key: self.keys[key] for key in ROUTING_KEYS if key in self.keys}
        keys |= {"routing_engine": engines, **_OWN_KEYS, **{key: key for key in self.files}}
        # OpenSM reads a long line as several, and the rest of one could spell any key.
        text = "".join(f"{key} {re.sub(r'[^!-~]', '_', value)[:200]}\n" for key, value in keys.items())
        files = {
            key: _remapped(content, twin.node_guids if key == ROOTS else twin.port_guids)
            for key, content in self.files.items()
        }
        return {"opensm.conf": text, **files}


def _remapped(text: str, guids: Mapping[int, int]) -> str:
    return _GUID.sub(lambda match: format_guid(guids.get(number := int(match[0], 16), number)), text)


def parse_candidate(text: str, folder: Path) -> Candidate:
    """`folder` is where the file came from. A file that it names is looked for at its path, and then there."""
    keys = conf.parse(text)
    known = {"routing_engine", *ROUTING_KEYS, *INPUT_FILES, *IMAGINARY_KEYS}
    plausible = sum(bool(re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)+|guid", key)) for key in keys)
    if plausible * 2 < len(keys) and not known & set(map(_meant, keys)):
        raise InputError("It is not an opensm.conf, whose lines are like `routing_engine ftree`.")
    paths = {key: Path(path) for key in INPUT_FILES if (path := conf.path_in(keys, key)) and "\0" not in path}
    texts = {key: _read_first(folder / path, path, folder / path.name) for key, path in paths.items()}
    return Candidate(conf.without_secrets(keys), {key: text for key, text in texts.items() if text is not None})


def _read_first(*paths: Path) -> str | None:
    for path in paths:
        try:
            if path.is_file() and path.stat().st_size <= FILE_LIMIT:
                return decode(path.read_bytes())
        except OSError:
            continue
    return None


def _meant(key: str) -> str:
    return conf.key_name(key).lstrip("\ufeff").lower()


def ignored_lines(candidate: Candidate) -> Iterator[Finding]:
    """Lines that are meant to steer routing, and that OpenSM ignores."""
    for key in candidate.keys:
        meant = _meant(key)
        if meant in IMAGINARY_KEYS:
            yield CANDIDATE("fault", "No version of OpenSM has this key.", subject=meant, fix=IMAGINARY_KEYS[meant])
        elif meant != key and meant in ("routing_engine", *ROUTING_KEYS, *INPUT_FILES):
            fix = f"Write `{meant} VALUE`: in lower case, with a space and no '=', in a file with no byte-order mark."
            yield CANDIDATE("fault", "OpenSM does not recognise this key as it is written.", subject=meant, fix=fix)
