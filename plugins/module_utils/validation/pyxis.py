"""Gets a job's variables into a Pyxis container, where the image's and enroot's values would otherwise win."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

_OPTION = "--container-env"
_STARTS_A_CONTAINER = ("--container-image", "--container-name")
# Pyxis reads this only where the option is not given.
_LIST_VARIABLE = "PYXIS_CONTAINER_ENV"
# The launcher host's paths would hide the image's programs and libraries.
_LEFT_TO_THE_IMAGE = ("PATH", "LD_LIBRARY_PATH", _LIST_VARIABLE)


def with_container_env(arguments: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """srun's arguments with one list of names: the site's own, and those of `env`. The values stay off the line."""
    if not any(word.partition("=")[0] in _STARTS_A_CONTAINER for word in arguments):
        return list(arguments)
    lists, others, words = [], [], iter(arguments)
    for word in words:
        option, equals, value = word.partition("=")
        if option == _OPTION:
            lists.append(value if equals else next(words, ""))
        else:
            others.append(word)
    sites = ",".join(lists or [env.get(_LIST_VARIABLE, "")]).split(",")
    names = dict.fromkeys(filter(None, [*sites, *(name for name in env if name not in _LEFT_TO_THE_IMAGE)]))
    # First, since the site's arguments may end with a wrapper and its own.
    return [f"{_OPTION}={','.join(names)}", *others] if names else others
