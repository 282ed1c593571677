---
# Compares the declared, configured and effective states. Safe beside running jobs.
- name: Read the cluster
  ansible.builtin.import_playbook: survey.yml

- name: Report
  hosts: "{{ lookup('railwright.fabric.run', 'cluster') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Look for nodes that a rollout has left drained
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: overview
      vars:
        __rollout_surveyed: true

    - name: Make the report
      ansible.builtin.import_role:
        name: railwright.fabric.drift
        tasks_from: report
