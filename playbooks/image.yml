---
# For `railwright image`. It contacts no host.
- name: Write into a node image
  hosts: "{{ 'all' if groups['all'] else 'localhost' }}"
  strategy: linear
  gather_facts: false
  tags: always
  tasks:
    - name: Put in the node's own check and its settings
      railwright.fabric.write_image:
        root: "{{ __railwright_image_root }}"
      run_once: true
      # The machine that builds images need not have the site's connection plugins or logins.
      vars:
        ansible_connection: local
        ansible_become: false
        ansible_become_pass: ""
        ansible_become_password: ""
        ansible_password: ""
        ansible_ssh_pass: ""
        ansible_ssh_password: ""
