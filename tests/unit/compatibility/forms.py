"""The ways in which people write values, and how what a value comes to mean is written down."""

import dataclasses
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tests.unit.compatibility.interface import ansible

RECORDS = Path(__file__).parents[2] / "fixtures" / "release-0.1.0"
HOME = "/home/operator"
WINDOW = {"cron": "0 2 * * SAT", "duration": "4h", "timezone": "Europe/Berlin"}
GUID = 0x0002C90300000101

# Each of these is tried for every variable.
FORMS = [
    *(None, True, False, 0, 1, 2, 6, 15, 400, -1, 1.0, 0.85, 121, GUID, 2**30),
    *("", " ", "0", "1", "2", " 8 ", "08", "0.5", "1e3", "0x11", "y", "n"),
    *("true", "True", "FALSE", "yes", "No", "on", " OFF "),
    *("auto", "AUTO", " Audit ", "manual", "Data_Direct", "Kernel", "REQUIRED", "Unmanaged", "Enabled", "disabled"),
    *("Dragonfly_Plus", "NVOS", "Slurm", "MPIRUN", "None", "command", "Disruptive", "Always"),
    *("Adaptive", "min-hop", "ftree,updn", "AR_UPDN, no_fallback", ["ftree", 0], "Flowlet", "per-packet"),
    *("45s", "90 M", "1h30m", "1.5h", "0s", "2d", "10%", " 85 % ", "2:1", "512M", "8 GiB"),
    *("r01", "r01,r02", "r01 r02", ["r01", 2], [], [1, "3"], "1,3", "3 1", [["a", "b"]], [None], [True]),
    *("SWEEP,pairs", ["Sharp"], "all_reduce_perf", ["Broadcast", "alltoall"], "mlx5_0", "mlx5_0:1"),
    *("0x0002C90300000101", "0002:c903:0000:0101", [GUID, "0002c90300000102"], "0x1,0x2"),
    *("/etc/site/file.conf", "/opt/a b/", "~/file", "$HOME/file", "opensmd.service", "two\nlines"),
    *("--mpi=pmix --export=A,B", "ssh -W %h:%p 'a b'", "https://ufm.example.org:8443/ufm", "ab:" * 31 + "AB"),
    *("a=1", '{"a": 1}', {}, {"lmc": 1, "qos": "yes", "sm_key": 1, "gone": None, "list": [1, 2]}),
    *({"NCCL_DEBUG": "WARN", "NCCL_IB_DISABLE": False, "NCCL_IB_TC": 106}, {"NCCL_IB_SL": "on", "GONE": None}),
    *({"0000:17:01.0": "XX000x0", "2f:01.0": None}, {"0": "mlx5_0", "0000:3b:00.0": ["mlx5_3", "mlx5_4"]}),
    *({"ConnectX-7": "28.40.1000", "MT_0000000838": None}, {"all_reduce_perf": 300, "alltoall": "40.5"}),
    *(WINDOW, [WINDOW], [{"start": "2027-03-01T22:00Z", "duration": "2h"}], {"1": "always", "r02": [WINDOW]}),
    [{"name": "tenant", "pkey": 17, "members": [GUID, "self"], "ipoib": "yes", "mtu": "4096"}],
    {"drain": "ctl drain {node}", "wait": ["ctl", "wait", "{node}", 5], "resume": "ctl resume {node}"},
]

_UFM = {"ufm_url": "https://ufm.example.org", "ufm_token": "token"}
# The options without which a variable would be refused, or not read.
COMPANIONS = {
    "acs_policy": {"bridges": {"0000:17:01.0": "xx000x0"}},
    "acs_bridges": {"policy": "auto"},
    "rollout_scheduler": {"scheduler_commands": FORMS[-1]},
    **{f"firmware_ufm_{name}": _UFM for name in ("url", "token", "user", "password", "ca_path", "fingerprint")},
}


def options_for(role, name, form):
    return {**COMPANIONS.get(name, {}), name.removeprefix(f"{role}_"): form}


def written_down(value):
    """A parsed value as JSON, in which 1, 1.0, True and "1" all differ."""
    if hasattr(value, "default_path"):
        return f"the format of {value.default_path}"
    if dataclasses.is_dataclass(value):
        return {each.name: written_down(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): written_down(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [written_down(item) for item in value]
    return value if value is None or isinstance(value, str) else f"{type(value).__name__} {value}"


def used_alone(roles, inventory, with_options):
    """Run each role with Ansible's own validation and none of its tasks. By host, the options that each role gets."""
    with tempfile.TemporaryDirectory() as folder:
        save = {
            "ansible.builtin.debug": {"msg": "{{ query('railwright.fabric.options', *asked) | to_json }}"},
            "vars": {"asked": list(with_options)},
            "register": "answer",
        }
        gather = {
            "ansible.builtin.copy": {
                "content": "{{ dict(groups.all | zip(groups.all | map('extract', hostvars, ['answer', 'msg']))) }}",
                "dest": f"{folder}/options.json",
            },
            "run_once": True,
        }
        play = {
            "hosts": "all",
            "gather_facts": False,
            "connection": "local",
            "vars": {"ansible_python_interpreter": "{{ ansible_playbook_python }}"},
            "roles": [f"railwright.fabric.{role}" for role in roles],
            "tasks": [{**task, "tags": "probe"} for task in (save, gather)],
        }
        Path(folder, "play.yml").write_text(json.dumps([play]))
        output = ansible("ansible-playbook", "-i", inventory, "--tags", "probe", "--forks", 4, f"{folder}/play.yml")
        assert output.count("Validating arguments against arg spec") == len(roles), output
        found = json.loads(Path(folder, "options.json").read_text())
    text = {host: options.replace(str(RECORDS), "HERE") for host, options in found.items()}
    return {host: dict(zip(with_options, json.loads(options), strict=True)) for host, options in text.items()}
