---
# For `railwright export` from the live fabric. It changes nothing.
- name: Read the cluster
  ansible.builtin.import_playbook: survey.yml

- name: Describe what was read
  ansible.builtin.import_playbook: describe.yml
