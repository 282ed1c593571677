---
# For status, unlock and drift. It changes nothing but a lock whose holder is named.
- name: Find where the lock is kept and the scheduler is asked
  railwright.fabric.rollout_step:
    step: find_hosts
    surveyed: "{{ __rollout_surveyed | default(false) }}"
  run_once: true

- name: List the nodes that any rollout has left out of service
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: account
  when: __rollout_release is undefined

- name: Read the lock, after releasing it for a holder that is named
  railwright.fabric.rollout_step:
    step: read_lock
    host: "{{ item }}"
    release: "{{ __rollout_release | default(omit) }}"
  loop: "{{ lookup('railwright.fabric.run', 'lock_hosts') }}"
  when: not __rollout_surveyed | default(false) or lookup('railwright.fabric.run', 'left_nodes') | length > 0
  run_once: true
  delegate_to: "{{ item }}"
  become: "{{ railwright_become | default(true) }}"
