# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads one managed switch's firmware over SSH, from the controller."""

from __future__ import annotations

import getpass
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, printable
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import Options, integer
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site, plain
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.firmware import intent_of
from ansible_collections.railwright.fabric.plugins.plugin_utils.switches import managed
from ansible_collections.railwright.fabric.plugins.plugin_utils.switches.ssh import Login


class ActionModule(ControllerAction):
    def work(self, task: Task) -> dict[str, Any]:
        settings, access, _ = intent_of(task.site)
        return dict(printable(describe(managed.assess(task.site.host, self._login(task.site), access, settings))))

    def _login(self, site: Site) -> Login:
        """As Ansible's own SSH takes it: from the host's variables, or else the command line and ansible.cfg."""

        def setting(attribute: str, *variables: str) -> str | None:
            values = [
                *(site.get(f"ansible_{name}") for name in variables),
                plain(getattr(self._play_context, attribute)),
            ]
            return next((str(value) for value in values if value not in (None, "")), None)

        connection = Options("ansible", {"port": setting("port", "ssh_port", "port")})
        port = connection.read("port", integer(1, 65535), 22)
        connection.finish()
        return Login(
            host=str(site.get("ansible_ssh_host") or site.get("ansible_host") or site.host),
            port=port,
            user=setting("remote_user", "ssh_user", "user") or getpass.getuser(),
            password=setting("password", "ssh_password", "ssh_pass", "password"),
            key_file=setting("private_key_file", "ssh_private_key_file", "private_key_file"),
        )
