"""Follows the collection's own playbooks and task files, as Ansible's linear strategy would, without its forks.

It knows only the keywords that those files use, and fails on any other.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import jinja2
import yaml
from jinja2.nativetypes import NativeEnvironment

ROOT = Path(__file__).parents[2]
OMIT = object()
_PASSED_OVER = {"name", "become", "tags", "changed_when", "loop_control"}
_KEYWORDS = {"when", "vars", "run_once", "loop", "delegate_to", "register", "ignore_errors", "timeout", "check_mode"}

_JINJA = NativeEnvironment(undefined=jinja2.ChainableUndefined)
_JINJA.filters["bool"] = lambda value: str(value).lower() in ("true", "yes", "1")
_JINJA.filters["combine"] = lambda first, second: {**first, **second}


@functools.cache
def load(path):
    return yaml.load((ROOT / path).read_text(), yaml.CSafeLoader) if (ROOT / path).exists() else {}


@functools.cache
def _compiled(source):
    return _JINJA.from_string(source)


class Variables(Mapping):
    """Layers of variables, the first of which wins. Templates in them are evaluated at each use."""

    def __init__(self, *layers):
        self.layers = layers

    def __contains__(self, name):
        return any(name in layer for layer in self.layers)

    def __getitem__(self, name):
        for layer in self.layers:
            if name in layer:
                return self.render(layer[name]) if isinstance(layer, Templates) else layer[name]
        raise KeyError(name)

    def __iter__(self):
        return iter({name: None for layer in self.layers for name in layer})

    def __len__(self):
        return sum(1 for _ in self)

    def render(self, value):
        if isinstance(value, dict):
            return {key: rendered for key, item in value.items() if (rendered := self.render(item)) is not OMIT}
        if not isinstance(value, str) or "{{" not in value:
            return value
        template = _compiled(value)
        parts = list(template.root_render_func(template.new_context(self, shared=True)))
        assert not any(isinstance(part, jinja2.Undefined) for part in parts), f"Undefined: {value}"
        return parts[0] if len(parts) == 1 else "".join(map(str, parts))

    def holds(self, conditions):
        return all(self.render(f"{{{{ {condition} }}}}") for condition in conditions)


class Templates(dict):
    """A layer whose values may be templates."""


@dataclass(frozen=True)
class Inherited:
    """What a task takes from the blocks, imports and roles around it."""

    role: str = ""
    layers: tuple = ()
    conditions: tuple = ()
    keywords: dict = field(default_factory=dict)

    def within(self, task, static=True):
        """An import or a block hands its keywords down. An include hands down only its variables."""
        layers = (Templates(task["vars"]), *self.layers) if "vars" in task else self.layers
        if not static:
            return replace(self, layers=layers, conditions=())
        when = task.get("when", [])
        own = {name: task[name] for name in ("run_once", "ignore_errors", "timeout", "check_mode") if name in task}
        conditions = (*self.conditions, *(when if isinstance(when, list) else [when]))
        return Inherited(self.role, layers, conditions, {**self.keywords, **own})


@dataclass
class Call:
    """One task for one host."""

    action: str
    host: str
    # Where it runs, which is `host` unless it is delegated.
    target: str
    arguments: dict
    variables: Variables
    timeout: int | None
    check_mode: bool


class Interpreter:
    """A subclass supplies `variables`, `matching`, `perform` and `stand_in`."""

    def __init__(self):
        self.registered = {}
        self.failed = set()
        self.play_hosts, self.batch = [], []

    def variables(self, host, *layers):
        raise NotImplementedError

    def matching(self, pattern):
        raise NotImplementedError

    def perform(self, call):
        """A module's result."""
        raise NotImplementedError

    def stand_in(self, role, tasks_from):
        """A function that takes a call for each host and gives results by host, or None to follow the role's files."""
        raise NotImplementedError

    def playbook(self, name, layers=()):
        for play in load(f"playbooks/{name}"):
            own = (Templates(play.get("vars", {})), *layers)
            if imported := play.get("ansible.builtin.import_playbook"):
                self.playbook(imported, own)
                continue
            outside = self.variables("localhost", *own)
            self.play_hosts = self.matching(outside.render(play["hosts"]))
            left = [host for host in self.play_hosts if host not in self.failed]
            sizes = list(outside.render(play.get("serial", [0])))
            while left:
                size = (sizes.pop(0) if len(sizes) > 1 else sizes[0]) or len(left)
                self.batch, left = left[:size], left[size:]
                failed = self._tasks(play["tasks"], self.batch, Inherited(layers=own))
                self.failed |= failed
                if failed >= set(self.batch):
                    raise Ended

    def _tasks(self, tasks, hosts, inherited):
        """Returns the hosts that failed."""
        failed = set()
        for task in tasks:
            if left := [host for host in hosts if host not in failed]:
                failed |= self._task(task, left, inherited)
        return failed

    def _task(self, task, hosts, inherited):
        if "block" in task:
            inner = inherited.within(task)
            failed = self._tasks(task["block"], hosts, inner)
            rescued = [host for host in hosts if host in failed]
            return self._tasks(task["rescue"], rescued, inner) if "rescue" in task else failed
        (action,) = (key for key in task if key not in _KEYWORDS and key not in _PASSED_OVER)
        verb = action.rpartition(".")[2]
        if verb.startswith("import_"):
            return self._enter(verb, task[action], hosts, inherited.within(task))
        if verb.startswith("include_"):
            return self._include(verb, task, task[action], hosts, inherited)
        return self._module(verb, task, task[action] or {}, hosts, inherited.within(task))

    def _include(self, verb, task, what, hosts, inherited):
        own, chosen = inherited.within(task), {}
        for host in hosts:
            for layer, variables in self._items(task, host, own):
                if variables.holds(own.conditions):
                    target = variables.render(what)
                    chosen.setdefault(repr((target, layer)), (target, layer, []))[2].append(host)
        failed, inner = set(), inherited.within(task, static=False)
        for target, layer, members in chosen.values():
            left = [host for host in members if host not in failed]
            failed |= self._enter(verb, target, left, replace(inner, layers=(layer, *inner.layers)))
        return failed

    def _enter(self, verb, what, hosts, inherited):
        if verb.endswith("_tasks"):
            return self._tasks(
                load(f"roles/{inherited.role}/tasks/{what['file'] if isinstance(what, dict) else what}"),
                hosts,
                inherited,
            )
        role, tasks_from = what["name"].rpartition(".")[2], what.get("tasks_from", "main")
        inner = replace(inherited, role=role, layers=(*inherited.layers, _role_variables(role)))
        if (stand_in := self.stand_in(role, tasks_from)) is None:
            return self._tasks(load(f"roles/{role}/tasks/{tasks_from}.yml"), hosts, inner)
        scopes = {host: self.variables(host, *inner.layers) for host in hosts}
        calls = [self._call(role, {}, {}, host, scopes[host], inner) for host in hosts]
        results = stand_in([call for call in calls if call.variables.holds(inner.conditions)])
        return {host for host, result in results.items() if self._fails(host, result, inner)}

    def _module(self, verb, task, arguments, hosts, own):
        failed, once = set(), own.keywords.get("run_once")
        for host in hosts[:1] if once else hosts:
            results = [
                {**self._perform(self._call(verb, task, arguments, host, variables, own)), **layer}
                if variables.holds(own.conditions)
                else {"skipped": True, **layer}
                for layer, variables in self._items(task, host, own)
            ]
            any_failed = any(result.get("failed") for result in results)
            result = {"results": results, "failed": any_failed} if "loop" in task else results[0]
            for each in hosts if once else [host]:
                if "register" in task:
                    self.registered.setdefault(each, {})[task["register"]] = result
                if self._fails(each, result, own):
                    failed.add(each)
        return failed

    def _perform(self, call):
        if call.action == "set_fact":
            self.registered.setdefault(call.host, {}).update(call.arguments)
        if call.action == "fail":
            return {"failed": True, **call.arguments}
        return {} if call.action in ("set_fact", "debug") else self.perform(call)

    def _items(self, task, host, own):
        variables = self.variables(host, *own.layers)
        if "loop" not in task:
            return [({}, variables)]
        name = task.get("loop_control", {}).get("loop_var", "item")
        layers = [{name: item} for item in variables.render(task["loop"])]
        return [(layer, self.variables(host, layer, *own.layers)) for layer in layers]

    def _call(self, verb, task, arguments, host, variables, own):
        check_mode = variables.render(own.keywords.get("check_mode", variables["ansible_check_mode"]))
        target, timeout = variables.render(task.get("delegate_to", host)), variables.render(own.keywords.get("timeout"))
        return Call(verb, host, target, variables.render(arguments), variables, timeout, check_mode)

    def _fails(self, host, result, own):
        fails = result.get("failed") and not own.keywords.get("ignore_errors")
        if fails:
            self.registered.setdefault(host, {})["ansible_failed_result"] = result
        return fails


class Ended(Exception):  # noqa: N818
    """Every host of a batch has failed, which ends a playbook."""


@functools.cache
def _role_variables(role):
    return Templates(load(f"roles/{role}/vars/main.yml"))
