---
# Saves the fabric's cabling and error counters, as they are now, as the baseline that drift compares with.
# With topology_accept, only those of the hosts and switches that it names.
- name: Check the inventory
  ansible.builtin.import_playbook: preflight.yml
  vars:
    __railwright_needs: subnet_managers

- name: Accept the cabling
  hosts: "{{ lookup('railwright.fabric.run', 'subnet_managers') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Find the subnet managers that answer
      ansible.builtin.ping:

    - name: Save the baseline, as one of them sees the fabric
      ansible.builtin.import_role:
        name: railwright.fabric.topology
        tasks_from: accept
      when: inventory_hostname == ansible_play_hosts | first
