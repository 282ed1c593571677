---
# For `railwright export`. It contacts no host.
- name: Describe the cluster
  hosts: "{{ 'all' if groups['all'] else 'localhost' }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Describe the GPU nodes and the cabling
      railwright.fabric.describe_cluster:
        wanted: "{{ __railwright_describe }}"
      run_once: true
      # The machine that exports need not have the site's connection plugins or logins.
      vars:
        ansible_connection: local
        ansible_become: false
        ansible_become_pass: ""
        ansible_become_password: ""
        ansible_password: ""
        ansible_ssh_pass: ""
        ansible_ssh_password: ""
