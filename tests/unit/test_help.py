"""--help shows every name whole, and a value only after an option that takes one."""

import re

import pytest
import typer
from typer.testing import CliRunner

from railwright.cli import app


def commands(command, words=()):
    yield pytest.param(words, command, id=" ".join(words) or "railwright")
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(below, (*words, word))


def help_of(words, columns=80):
    done = CliRunner().invoke(app, [*words, "--help"], prog_name="railwright", terminal_width=columns)
    assert done.exit_code == 0
    return done.output


@pytest.mark.parametrize("columns", [60, 80])
@pytest.mark.parametrize(("words", "command"), list(commands(typer.main.get_command(app))))
def test_help_is_whole(words, command, columns):
    text = help_of(words, columns)
    options = [option for option in command.params if option.param_type_name == "option" and not option.hidden]
    assert {name for option in options for name in option.opts} <= set(re.findall(r"-[\w-]+", text))
    assert not re.search(r"…|<(bool|int|str|float|path)\b", text)
    for option in options:
        if option.is_flag or option.count:
            assert not re.search(rf"(?m)^  (-\S+, )*{option.opts[0]} \S", text)
    for below in getattr(command, "commands", {}).values():
        assert below.hidden or "".join(below.help.partition("\n\n")[0].split()) in "".join(text.split())
    assert columns < 80 or [line for line in text.splitlines() if len(line) > 80 and "railwright " not in line] == []


def test_commands_and_options_keep_their_headings():
    assert re.findall(r"(?m)^(\w[\w ]*):$", help_of([])) == [
        "Options",
        "Try it",
        "Check",
        "Roll out",
        "Keep nodes right",
    ]
    assert re.findall(r"(?m)^(\w[\w ]*):$", help_of(["apply"])) == ["Arguments", "Options", "As in Ansible"]
