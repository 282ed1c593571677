---
# For --limit and --rack: the railwright command learns which hosts they mean. It contacts no host.
- name: Choose the hosts
  hosts: "{{ 'all' if groups['all'] else 'localhost' }}"
  strategy: linear
  gather_facts: false
  tags: always
  tasks:
    - name: Choose the hosts
      railwright.fabric.select_hosts:
        limit: "{{ __railwright_select.limit }}"
        racks: "{{ __railwright_select.racks }}"
      run_once: true
      # As in lint.yml, the site's connection plugins and logins are not needed.
      vars:
        ansible_connection: local
        ansible_become: false
        ansible_become_pass: ""
        ansible_become_password: ""
        ansible_password: ""
        ansible_ssh_pass: ""
        ansible_ssh_password: ""
