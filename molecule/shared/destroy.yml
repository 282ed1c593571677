---
- name: Remove the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop it and delete its files
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, railwright, lab, down, --dir, "{{ directory }}"]
        removes: "{{ directory }}"
      vars:
        directory: "{{ molecule_ephemeral_directory }}/lab"
