---
# For `railwright lint`, which turns the report into an exit code. It contacts no host.
- name: Judge the inventory
  hosts: "{{ 'all' if groups['all'] else 'localhost' }}"
  strategy: linear
  gather_facts: false
  tags: always
  tasks:
    - name: Judge every host's variables
      railwright.fabric.lint_inventory:
      run_once: true
      # A merge request's job need not have the site's connection plugins or logins.
      vars:
        ansible_connection: local
        ansible_become: false
        ansible_become_pass: ""
        ansible_become_password: ""
        ansible_password: ""
        ansible_ssh_pass: ""
        ansible_ssh_password: ""
