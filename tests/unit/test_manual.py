"""The commands, links and variables that the manual gives are real."""

import functools
import itertools
import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
import yaml
from markdown_it import MarkdownIt

from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import role_names, role_variables
from railwright.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("roles/*/README.md"))]
PREFIXES = tuple(f"{role}_" for role in role_names())
# At the start of a line, after a prompt or after a shell operator. "railwright ID: why" is a reason for a drain.
COMMAND = re.compile(r"(?:^|[|;&] )\s*(?:\$ |sudo )?(?:\S*bin/)?railwright (?!\S+: )(.*)", re.MULTILINE)


@functools.cache
def tokens(text):
    blocks = MarkdownIt("commonmark").enable("table").parse(text)
    return [token for block in blocks for token in (block, *(block.children or ()))]


def command_lines(text):
    """The words after `railwright`, and whether they are a whole example rather than a mention in a sentence."""
    for token in tokens(text):
        if token.type in ("fence", "code_block", "code_inline"):
            for line in COMMAND.findall(token.content.replace("\\\n", " ")):
                words = shlex.shlex(re.sub(r"\[[^\]]*\](?!\S)", _optional, line), posix=True, punctuation_chars=True)
                words.whitespace_split = True
                yield list(itertools.takewhile(lambda word: word.strip("|&;<>"), words)), token.type != "code_inline"


def _optional(match):
    """Brackets that open a word mark it as optional; others belong to a range of hosts."""
    return match[0][1:-1] if match.string[match.start() - 1] == " " else match[0]


def parse(command, words, whole):
    """Typer's own parser, short of the step that opens files and runs callbacks."""
    context = command.context_class(command, **{"help_option_names": ["-h", "--help"], **command.context_settings})
    values, rest, _ = command.make_parser(context).parse_args(list(words))
    if rest and hasattr(command, "commands"):
        assert rest[0] in command.commands, f"No such command: {rest[0]}"
        parse(command.commands[rest[0]], rest[1:], whole)
        return
    assert not rest, f"Unexpected: {rest}"
    if whole and "help" not in values:
        given = {name for name, value in values.items() if value and isinstance(value, (str, list, tuple))}
        missing = {parameter.name for parameter in command.params if parameter.required} - given
        assert not missing, f"Missing: {missing}"


def parse_all(text, root):
    for words, whole in command_lines(text):
        print("railwright", shlex.join(words))  # A failure shows the line as the last one printed.
        parse(root, words, whole)


def anchors(page):
    """As GitHub makes them from headings."""
    pairs = itertools.pairwise(tokens(page.read_text(encoding="utf-8")))
    headings = (title.content for opening, title in pairs if opening.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def bad_links(text, page):
    for link in filter(None, (token.attrs.get("href") or token.attrs.get("src") for token in tokens(text))):
        parts = urlsplit(link)
        target = page.parent / unquote(parts.path) if parts.path else page
        if parts.scheme:
            continue
        if not target.exists() or (parts.fragment and target.suffix == ".md" and parts.fragment not in anchors(target)):
            yield link


def names_in(value):
    """The keys of a YAML example, down to a Railwright variable: what is inside one is its value."""
    if isinstance(value, list):
        for item in value:
            yield from names_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from [key] if is_ours(key) else names_in(item)


def is_ours(name):
    return str(name).startswith(PREFIXES)


def bad_variables(text):
    names = [
        assigned[1]
        for words, _ in command_lines(text)
        for flag, value in itertools.pairwise(words)
        if flag in ("-e", "--extra-vars") and (assigned := re.match(r"(\w+)=", value))
    ]
    for token in tokens(text):
        unlabelled = token.type == "code_block" and re.match(r"[a-z]+_\w+:\s|- \w+:", token.content)
        if unlabelled or (token.type == "fence" and token.info in ("yaml", "yml")):
            names += names_in(list(yaml.safe_load_all(token.content)))
    return sorted(set(filter(is_ours, names)) - {name for role in role_names() for name in role_variables(role)})


@pytest.fixture(scope="module")
def root():
    return typer.main.get_command(app)


@pytest.fixture(params=PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def page(request):
    return request.param


def test_commands_parse(page, root):
    parse_all(page.read_text(encoding="utf-8"), root)


def test_links_resolve(page):
    assert list(bad_links(page.read_text(encoding="utf-8"), page)) == []


def test_variables_exist(page):
    assert bad_variables(page.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("Run `railwright drfit`.", "No such command: drfit"),
        ("| a |\n|---|\n| `railwright rollback [ID] [--racks NAME]` |", "No such option.*--racks"),
        ("```console\n$ .venv/bin/railwright drift \\\n  --shallow\n```", "No such option.*--shallow"),
        ("    lspci | railwright inspect -o > out.txt", "requires an argument"),
        ("    railwright lab break", "Missing|takes"),
        ("    railwright drift now", "Unexpected"),
    ],
)
def test_a_wrong_command_is_noticed(text, error, root):
    # The class of a usage error depends on Typer's version.
    with pytest.raises(Exception, match=error):
        parse_all(text, root)


def test_a_wrong_link_is_noticed():
    text = "[a](gone.md) ![b](gone.png) [c](drift.md#gone) [d](drift.md) [e](https://example.org/gone)"
    assert list(bad_links(text, ROOT / "docs" / "checks.md")) == ["gone.md", "gone.png", "drift.md#gone"]


def test_a_wrong_variable_is_noticed():
    text = "```yaml\nall: {vars: {acs_a: 1, acs_policy: auto}}\n```\n\n    acs_b: 1\n\n`railwright drift -e acs_c=1`"
    assert bad_variables(text) == ["acs_a", "acs_b", "acs_c"]
