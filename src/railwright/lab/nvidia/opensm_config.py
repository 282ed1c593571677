"""Divides an opensm.conf between the stand-in for NVIDIA's OpenSM and the real OpenSM inside it."""

import re
from dataclasses import dataclass, field

from railwright.lab.nvidia.opensm_keys import NVIDIA_ONLY, is_upstream_only

VERSION = "OpenSM 5.21.12.MLNX20250617.f74e01b8"
DEFAULT_ENGINE = "ar_updn"
# What the real OpenSM runs in each one's place. NVIDIA's has no nue, so that becomes a name that is not found.
STATIC_BASE = {
    "ar_updn": "updn",
    "ar_ftree": "ftree",
    "ar_torus": "torus-2QoS",
    "ar_dor": "dor",
    "dfp": "updn",
    "dfp2": "updn",
    "nue": "absent_nue",
}


@dataclass
class Config:
    # The lines that the real OpenSM is to read, and the last value that they give each key.
    common_lines: list[str] = field(default_factory=list)
    common: dict[str, str] = field(default_factory=dict)
    nvidia: dict[str, str] = field(default_factory=lambda: dict(NVIDIA_ONLY))
    # What the parser prints about the other lines.
    messages: list[str] = field(default_factory=list)

    def value(self, key: str, default: str | None = None) -> str | None:
        value = self.common.get(key, default)
        return None if value == "(null)" else value


def read_config(text: str) -> Config:
    config = Config()
    for line in text.split("\n"):
        key, *rest = line.partition("#")[0].split(None, 1) or [""]
        value = re.sub(r"""^(["'])(.*)\1$""", r"\2", "".join(rest).strip())
        if key in NVIDIA_ONLY:
            _set_nvidia_key(config, key, value)
        elif is_upstream_only(key):
            config.messages.append(f' Unrecognized token: "{key}"')
        else:
            config.common_lines.append(line)
            if value:
                config.common[key] = value
    return config


def _set_nvidia_key(config: Config, key: str, value: str) -> None:
    default = NVIDIA_ONLY[key]
    if default in ("TRUE", "FALSE"):
        value = "TRUE" if value == "TRUE" else "FALSE"
    elif _number(default) is not None:
        number = _number(value)
        if number is None:
            config.messages.append(f"-E- Parsing error in field {key}, expected numeric input received: {value}")
            return
        # Numbers are written back in the key's own base, whichever they were given in.
        letters = "x" if default.islower() and re.search("[a-f]", default) else "X"
        value = f"0x{number:0{len(default) - 2}{letters}}" if default.startswith("0x") else str(number)
    if value != config.nvidia[key]:
        config.messages.append(f" Loading Cached Option:{key} = {value}")
    config.nvidia[key] = value


def _number(text: str) -> int | None:
    """As C's strtoul reads it."""
    if re.fullmatch(r"0[0-7]+", text):
        return int(text, 8)
    return int(text, 0) if re.fullmatch(r"0[xX][0-9a-fA-F]+|0|-?[1-9][0-9]*", text) else None


def split_engines(engines: str | None) -> list[str]:
    return re.findall(r"[^,\s]+", engines or "")


def static_engines(engines: list[str]) -> str:
    return ",".join(STATIC_BASE.get(engine, engine) for engine in engines)


def as_nvidia(line: str, engines: list[str]) -> str:
    """A line from the real OpenSM, with NVIDIA's version, and each engine under the name that was asked for."""
    line = re.sub(r"OpenSM 3\.3\.\S+", VERSION, line)
    if "routing_engine = " in line:
        return re.sub(r"routing_engine = .*", lambda _: f"routing_engine = {','.join(engines)}", line)
    names = {STATIC_BASE.get(engine, engine): engine for engine in reversed(engines)}
    engine = r"(?<=: )[\w-]+(?= tables configured|: cannot )|(?<=routing engine ')[\w-]+"
    return re.sub(engine, lambda found: names.get(found[0], found[0]), line)


def written_config(real_output: str, config: Config) -> str:
    """What `opensm -c` writes: the real program's file, less the keys that NVIDIA's lacks, plus those it adds."""
    paragraphs = [
        paragraph
        for paragraph in real_output.split("\n\n")
        if not any(is_upstream_only(line.partition(" ")[0]) for line in paragraph.split("\n"))
    ]
    text = "\n\n".join(paragraphs).rstrip("\n") + "\n\n"
    if "routing_engine" not in config.common:
        text = text.replace("\nrouting_engine (null)\n", f"\nrouting_engine {DEFAULT_ENGINE}\n")
    return text + "".join(f"{key} {value}\n\n" for key, value in config.nvidia.items())
