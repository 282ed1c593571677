import getpass
import subprocess

from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store import provenance


def test_the_person_behind_sudo_is_named_even_after_su(monkeypatch, tmp_path):
    monkeypatch.setenv("SUDO_USER", "ops")
    assert provenance.operator.__wrapped__().startswith("ops@")
    monkeypatch.delenv("SUDO_USER")
    monkeypatch.setattr(provenance, "LOGIN_UID", login := tmp_path / "loginuid")
    login.write_text("1")
    assert provenance.operator.__wrapped__().startswith("daemon@")
    login.write_text("4294967295")
    assert provenance.operator.__wrapped__().startswith(f"{getpass.getuser()}@")


def test_the_inventorys_commit_says_whether_the_folder_has_changed_since(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.run(["git", *identity, *words], cwd=tmp_path, check=True, capture_output=True, text=True)

    assert provenance.inventory_commit(str(tmp_path)) is None
    (tmp_path / "hosts.yml").write_text("all:\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "Hosts"]):
        git(*words)
    commit = git("rev-parse", "HEAD").stdout.strip()
    (tmp_path / ".railwright").mkdir()
    (tmp_path / ".railwright/journal.json").touch()
    assert provenance.inventory_commit(str(tmp_path)) == commit
    (tmp_path / "hosts.yml").write_text("all: {}\n")
    assert provenance.inventory_commit(str(tmp_path)) == f"{commit}-dirty"
