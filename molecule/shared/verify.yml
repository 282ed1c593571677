---
- name: Find no drift
  ansible.builtin.import_playbook: railwright.fabric.drift

# The rest looks without Railwright's help.
- name: Check the engine in OpenSM's own log
  hosts: subnet_managers
  gather_facts: false
  become: true
  tasks:
    - name: Read the last line that tells the role or the engine
      ansible.builtin.shell:
        cmd: set -o pipefail; grep -hE 'tables configured|Entering STANDBY' /var/log/opensm*.log | tail -n 1
        executable: /bin/bash
      changed_when: false
      register: log

    - name: Require one master, with the declared engine
      ansible.builtin.assert:
        that: lines | select('search', ' ' ~ opensm_routing_algorithm ~ ' tables configured') | length == 1
      vars:
        lines: "{{ ansible_play_hosts | map('extract', hostvars, ['log', 'stdout']) }}"
      run_once: true  # noqa: run-once[task]

- name: Check ACS with setpci
  hosts: gpu_nodes
  gather_facts: false
  become: true
  tasks:
    - name: Require redirection off on the bridge above each GPU
      ansible.builtin.shell:
        cmd: |
          set -o pipefail
          for gpu in $(lspci -D -n -d 10de::0302 | cut -d ' ' -f 1); do
            setpci -s "$(basename "$(realpath "/sys/bus/pci/devices/$gpu/..")")" ECAP_ACS+6.w
          done
        executable: /bin/bash
      changed_when: false
      register: words
      failed_when: words.stdout_lines != ['0000'] * 8
