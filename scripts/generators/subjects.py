"""What must name each subject in so many words: imports for hosts, Ansible's static task lists, and the tags."""

from __future__ import annotations

from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects import table

from . import as_yaml, notice, summary_of

NOTICE = notice("plugin_utils/subjects/table.py")


def files() -> dict[str, str]:
    return {
        "plugins/module_utils/node/subjects.py": _for_hosts(),
        "roles/rollout/tasks/node_roles.yml": _list_of([_change(role) for role in table.NODE_ROLES]),
        "roles/drift/tasks/read_fabric.yml": _list_of([_read(each.name) for each in table.read_by(table.FABRIC)]),
        "playbooks/tags.yml": _list_of([_tags()], _TAGS),
    }


_FOR_HOSTS = '''\
# {notice}
"""A GPU node's subjects, in order. Importing this sends them all to a host, and registers their kinds of step."""

from __future__ import annotations

{imports}
from .subject import NodeSubject

SUBJECTS = {{
{rows}
}}
'''
_ROW = """\
    "{name}": NodeSubject(
        "{name}",
        {name}_settings.parse_settings,
        {name}_assess.assess,
        changes={changes},
        reads_deeply={reads_deeply},
    ),"""
_TAGS = """\
# For --list-tags alone. The plan applies the tags, since --skip-tags would also skip a guard that carried one.
"""


def _for_hosts() -> str:
    subjects = table.read_by(table.EACH_NODE)
    names = sorted(each.name for each in subjects)
    imports = [f"from ..{name} import {part} as {name}_{part}" for name in names for part in ("assess", "settings")]
    rows = [_ROW.format(changes=each.scope is not None, **each._asdict()) for each in subjects]
    return _FOR_HOSTS.format(notice=NOTICE, imports="\n".join(imports), rows="\n".join(rows))


def _change(role: str) -> dict[str, Any]:
    return {
        "name": f"Run the {role} role",
        "ansible.builtin.import_role": {"name": f"railwright.fabric.{role}", "rolespec_validate": False},
        "when": f"('{role}' in __rollout_roles)",
    }


def _read(role: str) -> dict[str, Any]:
    return {
        "name": f"Read the fabric for the {role} role",
        "ansible.builtin.import_role": {"name": f"railwright.fabric.{role}", "tasks_from": "survey_fabric"},
    }


def _tags() -> dict[str, Any]:
    tasks = [{"name": summary_of(tag), "ansible.builtin.meta": "noop", "tags": tag} for tag in table.TAGS]
    return {"name": "The roles that --tags can choose", "hosts": "!all", "gather_facts": False, "tasks": tasks}


def _list_of(items: list[dict[str, Any]], comments: str = "") -> str:
    return f"---\n# {NOTICE}\n{comments}" + "\n".join(as_yaml([item]) for item in items)
