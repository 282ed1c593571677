---
- name: Find where the lock is kept
  railwright.fabric.rollout_step:
    step: find_lock
  run_once: true

- name: Read the lock, after releasing it for a holder that is named
  railwright.fabric.rollout_step:
    step: read_lock
    host: "{{ item }}"
    release: "{{ __rollout_release | default(omit) }}"
  loop: "{{ lookup('railwright.fabric.run', 'lock_hosts') }}"
  run_once: true
  delegate_to: "{{ item }}"
  become: "{{ railwright_become | default(true) }}"
