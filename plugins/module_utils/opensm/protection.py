"""The keys that protect a fabric against queries, and what the programs that Railwright runs then need."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from . import checks, conf
from .observe import Observed
from .ufm import UFM_HOME

IBDIAG_CONF, MFT_CONF = "/etc/infiniband-diags/ibdiag.conf", "/etc/mft/mft.conf"
# From this level on, a port answers no query that lacks its M_Key.
_PROTECTS_READS = 2


class Lockout(NamedTuple):
    key: str
    # What cannot be read, to follow "Railwright cannot".
    loss: str
    fix: str


def judge_protection(host: Host, seen: Observed, planned: Mapping[str, str]) -> list[Finding]:
    """`planned` has the keys after the change, so that a plan explains one before it is written."""
    now = set(_lockouts(host, seen, seen.running_keys))
    return [
        checks.LOCKOUT(
            "advice",
            f"Because of {each.key}, Railwright cannot {each.loss}."
            if each in now
            else f"Once {each.key} takes effect, Railwright cannot {each.loss}, in this run or the next.",
            subject=each.key,
            fix=each.fix,
        )
        for each in _lockouts(host, seen, planned)
    ]


def how_to_read(host: Host, seen: Observed) -> str:
    """For the fix of a query that failed. Empty where no key is in the way of infiniband-diags."""
    return "".join(f" {each.fix}" for each in _of_diagnostics(host, seen.running_keys))


def _lockouts(host: Host, seen: Observed, keys: Mapping[str, str]) -> Iterator[Lockout]:
    yield from _of_diagnostics(host, keys)
    yield from _of_flint(host, keys, seen.installation.ufm)


def _of_diagnostics(host: Host, keys: Mapping[str, str]) -> Iterator[Lockout]:
    given, queries = _assignments(host, IBDIAG_CONF), "discover the fabric or read the ports' PKey tables"
    if keys.get("m_key_per_port") == "TRUE":
        fix = (
            "The programs of infiniband-diags take only one M_Key, so no setting lets them in. Give opensm_root_guids, "
            "and for ftree opensm_compute_guids, as lists."
        )
        yield Lockout("m_key_per_port", f"{queries}, unless this host's ibnetdiscover reads per-port keys", fix)
    elif _has_one_m_key(keys) and not conf.same_value(given.get("m_key"), keys["m_key"]):
        yield Lockout("m_key", queries, _in_ibdiag_conf("m_key"))
    # The subnet administrator drops a query with a wrong key, and under enhanced trust also most without one.
    needs_sa_key = keys.get("sa_enhanced_trust_model") == "TRUE" or bool(conf.number(given.get("sa_key")))
    if needs_sa_key and not conf.same_value(given.get("sa_key"), keys.get("sa_key", "1")):
        key = "sa_key" if conf.number(given.get("sa_key")) else "sa_enhanced_trust_model"
        yield Lockout(key, "list the subnet managers", _in_ibdiag_conf("sa_key"))


def _of_flint(host: Host, keys: Mapping[str, str], is_ufm: bool) -> Iterator[Lockout]:
    given = _assignments(host, MFT_CONF)
    switches = {"m_key": "mkey_enable"} if _has_one_m_key(keys) else {}
    if keys.get("m_key_per_port") == "TRUE":
        switches = {"m_key_per_port": "mkey_enable"}
    if conf.same_value(keys.get("vs_key_enable"), "2"):
        switches["vs_key_enable"] = "vskey_enable"
    folder = f"{UFM_HOME}/files/conf/opensm/" if is_ufm else "/var/cache/opensm/"
    for key, switch in switches.items():
        if given.get(switch) != "yes" or "sm_config_dir" not in given:
            fix = f"On every subnet manager, put `{switch} = yes` in {MFT_CONF}, above `sm_config_dir = {folder}`."
            yield Lockout(key, "read the switches' firmware with flint", fix)


def _has_one_m_key(keys: Mapping[str, str]) -> bool:
    level = conf.number(keys.get("m_key_protection_level")) or 0
    return bool(conf.number(keys.get("m_key"))) and level >= _PROTECTS_READS


def _in_ibdiag_conf(key: str) -> str:
    return (
        f"On every subnet manager, put `{key}=KEY` in {IBDIAG_CONF}, with OpenSM's {key} for KEY. "
        "Let only root read that file."
    )


def _assignments(host: Host, path: str) -> dict[str, str]:
    with contextlib.suppress(HostError):  # The programs cannot read it either.
        lines = (line.partition("#")[0].partition("=") for line in (host.read_text(path) or "").splitlines())
        return {name.strip(): value.strip() for name, equals, value in lines if equals}
    return {}
