---
- name: Confirm that the fabric has kept its master through the last stage
  ansible.builtin.import_tasks: on_managers.yml
  vars:
    __rollout_step: watch_master
    __rollout_hosts: watched_managers
  when: __rollout_next == 'idle'

- name: Resume any node that need not stay drained
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: release_all

- name: Remove the reservations, or move them to the next window
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: unreserve
  when: lookup('railwright.fabric.run', 'reserves')

- name: List the nodes that any rollout has left out of service
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: account

- name: Write the journal's last entry, and send notice
  railwright.fabric.rollout_step:
    step: close
  run_once: true

- name: Release the fabric's lock
  ansible.builtin.import_tasks: on_managers.yml
  vars:
    __rollout_step: unlock
    __rollout_hosts: locked

- name: Give the verdict
  railwright.fabric.rollout_step:
    step: verdict
  run_once: true
