---
# For `--wait`: whether a pause still has its cause. It asks the lock or the scheduler, and reads no other host.
- name: Check the inventory
  ansible.builtin.import_playbook: preflight.yml

- name: Look at what the rollout waits for
  hosts: "{{ lookup('railwright.fabric.run', 'cluster') }}"
  strategy: linear
  gather_facts: false
  tags: always
  tasks:
    - name: Ask the lock or the scheduler
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: look
