---
- name: Start a lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start it with the scenario's options
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', 'railwright', 'lab', 'up', '--dir', directory] + options }}"
        creates: "{{ directory }}/inventory"
      vars:
        directory: "{{ molecule_ephemeral_directory }}/lab"
        options: "{{ lookup('ansible.builtin.file', molecule_scenario_directory ~ '/lab-options').split() }}"
