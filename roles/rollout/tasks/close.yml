---
- name: End the run
  run_once: true
  block:
    - name: Resume any node that need not stay drained
      railwright.fabric.rollout_step:
        step: release
      delegate_to: "{{ __rollout_scheduler_host }}"
      become: "{{ __rollout_scheduler_become }}"

    - name: Write the journal's last entry, and send notice
      railwright.fabric.rollout_step:
        step: close

    - name: Release the fabric's lock
      railwright.fabric.rollout_step:
        step: unlock
      loop: "{{ lookup('railwright.fabric.run', 'locked') }}"
      delegate_to: "{{ item }}"
      become: "{{ railwright_become | default(true) }}"

    - name: Give the verdict
      railwright.fabric.rollout_step:
        step: verdict
