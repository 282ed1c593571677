import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.misspellings import misspellings
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection import judging
from railwright.inspection.kind import Kind
from railwright.inspection.variables import extra_variables


def kind(name):
    def judge(saved):
        facts = {"lines": len(list(saved.lines())), **saved.role("acs")}
        return Report(kind=name, facts=facts, findings=[Finding(f"{name}.read", "ok", "Read.")])

    return Kind(name, "", lambda lines: 2 if name in lines else int("either" in lines), judge)


@pytest.fixture
def inspect(tmp_path, monkeypatch):
    monkeypatch.setattr(judging, "known_kinds", lambda: {name: kind(name) for name in ("apple", "pear")})
    monkeypatch.chdir(tmp_path)

    def run(files, named=None, variables=None):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return judging.inspect_files(list(files), named, variables or {})

    return run


def test_the_surest_kind_judges_the_file_with_the_variables(inspect):
    report = inspect({"a": "either\npear\n"}, variables={"acs_policy": "auto", "nccl_env": {}})
    assert (report.kind, report.facts) == ("pear", {"lines": 2, "policy": "auto"})


def test_a_tie_is_refused_until_the_kind_is_given(inspect):
    with pytest.raises(InputError, match="apple or pear"):
        inspect({"a": "either\n"})
    assert inspect({"a": "either\n"}, "apple").kind == "apple"
    with pytest.raises(InputError, match="Did you mean apple"):
        inspect({"a": "either\n"}, "aple")


def test_several_files_keep_their_own_facts_and_name_their_findings(inspect):
    report = inspect({"a": "apple\n", "b": "pear\n\n"})
    assert [(file["name"], file["kind"], file["facts"]["lines"]) for file in report.facts["files"]] == [
        ("a", "apple", 1),
        ("b", "pear", 2),
    ]
    assert [finding.host for finding in report.findings] == ["a", "b"]


def test_every_bad_file_is_named_at_once(inspect):
    with pytest.raises(InputError) as refusal:
        inspect({"a": "", "b": "pear\n", "c": "a poem\n"})
    assert [problem[:14] for problem in refusal.value.problems] == ["a: It is empty", "c: The kind of"]


def test_variables_are_taken_as_ansible_takes_them(tmp_path):
    (tmp_path / "vars.yml").write_text("a: 0\nsecret: !vault |\n  $ANSIBLE_VAULT;1.1\n", encoding="utf-16")
    given = [f"@{tmp_path / 'vars.yml'}", "a=1 b='x y'", '{"c": [2]}', "d={connectx7: '28.1.1'}", "e={{7*7}}x"]
    with pytest.raises(InputError, match="not valid YAML"):
        extra_variables(given)
    variables = extra_variables(given[:-1])
    assert variables.pop("secret").startswith("$ANSIBLE_VAULT")
    assert variables == {"a": "1", "b": "x y", "c": [2], "d": {"connectx7": "28.1.1"}}


@pytest.mark.parametrize("text", ["acs_policy", "a='open", "@absent.yml", "{a: !!bool x}", "{a: !!timestamp x}"])
def test_a_malformed_variable_is_refused(text):
    with pytest.raises(InputError):
        extra_variables([text])


def test_a_misspelt_variable_gets_the_nearest_name():
    assert misspellings(["sharp_stat", "sharp_state", "other"]) == {
        "sharp_stat": "Railwright has no variable sharp_stat, and ignores it. Did you mean sharp_state?"
    }
