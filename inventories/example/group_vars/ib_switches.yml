---
# An account that can only read. A switch's host key must be in firmware_known_hosts, by default ~/.ssh/known_hosts.
ansible_user: monitor
# ansible_password: "{{ vault_switch_password }}"
firmware_switch_os: mlnx-os
