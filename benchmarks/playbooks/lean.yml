---
# The same checks by an author who counts round trips: one command for each subject, and no loop.
- name: Check firmware, ACS and nccl.conf with three commands
  hosts: gpu_nodes
  gather_facts: false
  tasks:
    - name: Read the firmware versions
      ansible.builtin.shell: cat /sys/class/infiniband/*/fw_ver
      changed_when: false
      register: firmware

    - name: Read the bridges
      ansible.builtin.command: lspci -vvv -d ::0604
      changed_when: false
      register: bridges

    - name: Read nccl.conf
      ansible.builtin.command: cat /etc/nccl.conf
      changed_when: false
      register: nccl

    - name: Judge
      ansible.builtin.assert:
        quiet: true
        that:
          - firmware.stdout_lines | difference(expected_firmware) == []
          - bridges.stdout_lines | select('search', 'ACSCtl:.*ReqRedir[+]') | length == expected_redirecting_bridges
          - expected_nccl_lines[inventory_hostname] | difference(nccl.stdout_lines) == []
