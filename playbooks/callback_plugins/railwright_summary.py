"""Ansible loads the callbacks beside a playbook by itself, so these playbooks show their summary with no setting."""

from __future__ import annotations

from ansible_collections.railwright.fabric.plugins.callback import summary


class CallbackModule(summary.CallbackModule):
    CALLBACK_NEEDS_ENABLED = False
