---
# For `railwright windows`. It contacts no host.
- name: Check the inventory
  ansible.builtin.import_playbook: preflight.yml

- name: List the next maintenance windows
  hosts: "{{ lookup('railwright.fabric.run', 'cluster') }}"
  strategy: linear
  gather_facts: false
  tags: always
  tasks:
    - name: Work out the windows
      railwright.fabric.rollout_step:
        step: windows
        count: "{{ __rollout_count | default(3) }}"
      run_once: true
