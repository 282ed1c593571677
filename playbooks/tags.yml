---
# Written by scripts/generate.py from plugin_utils/subjects/table.py. Change that, and run it.
# For --list-tags alone. The plan applies the tags, since --skip-tags would also skip a guard that carried one.
- name: The roles that --tags can choose
  hosts: '!all'
  gather_facts: false
  tasks:
    - name: Configure OpenSM, standbys first, and prove the engine that ran
      ansible.builtin.meta: noop
      tags: opensm
    - name: Run SHARP on the master subnet manager, and prove that it works
      ansible.builtin.meta: noop
      tags: sharp
    - name: Set PCIe ACS for GPUDirect RDMA, now and at every boot
      ansible.builtin.meta: noop
      tags: acs
    - name: Let NICs reach GPU memory, and check the path between them
      ansible.builtin.meta: noop
      tags: gpudirect
    - name: Write NCCL's environment files from a node's own hardware
      ansible.builtin.meta: noop
      tags: nccl
    - name: Have a GPU node check itself at boot, on a timer and before jobs
      ansible.builtin.meta: noop
      tags: health
    - name: Checks the firmware of InfiniBand adapters and switches, and flashes nothing
      ansible.builtin.meta: noop
      tags: firmware
