---
# The three checks as roles usually write them: Ansible's own modules, and a loop over adapters and over settings.
# It gathers no facts, and reads all bridges with one lspci.
- name: Check firmware, ACS and nccl.conf with a task for each
  hosts: gpu_nodes
  gather_facts: false
  tasks:
    - name: List the adapters
      ansible.builtin.find:
        paths: /sys/class/infiniband
        file_type: any
      register: adapters

    - name: Read each adapter's firmware version
      ansible.builtin.slurp:
        src: "{{ item }}/fw_ver"
      loop: "{{ adapters.files | map(attribute='path') }}"
      register: firmware

    - name: Read the bridges
      ansible.builtin.command: lspci -vvv -d ::0604
      changed_when: false
      register: bridges

    - name: Compare each NCCL setting
      ansible.builtin.lineinfile:
        path: /etc/nccl.conf
        line: "{{ item }}"
      loop: "{{ expected_nccl_lines[inventory_hostname] }}"
      check_mode: true
      register: nccl

    - name: Judge
      ansible.builtin.assert:
        quiet: true
        that:
          - firmware.results | map(attribute='content') | map('b64decode') | map('trim') | difference(expected_firmware) == []
          - bridges.stdout_lines | select('search', 'ACSCtl:.*ReqRedir[+]') | length == expected_redirecting_bridges
          - nccl is not changed
