---
# Each step decides what comes next. None fails before the stage has been put in order.
- name: Begin the stage
  run_once: true
  block:
    - name: Enter the next stage of the plan
      railwright.fabric.rollout_step:
        step: enter

    - name: Confirm that the lock is still this rollout's
      railwright.fabric.rollout_step:
        step: confirm_lock
      loop: "{{ lookup('railwright.fabric.run', 'locked') }}"
      delegate_to: "{{ item }}"
      become: "{{ railwright_become | default(true) }}"

    - name: Check the window and the budget, drain, and wait for jobs
      railwright.fabric.rollout_step:
        step: drain
      delegate_to: "{{ __rollout_scheduler_host }}"
      become: "{{ __rollout_scheduler_become }}"

- name: Read the hosts again, and compare them with the plan
  ansible.builtin.include_tasks: approve.yml
  when: __rollout_next == 'read'

- name: Change the hosts, and judge them
  ansible.builtin.include_tasks: change.yml
  when: __rollout_next == 'change'

- name: Restore the hosts, and confirm it
  ansible.builtin.include_tasks: restore.yml
  when: __rollout_next == 'restore'

- name: Resume the nodes that this rollout drained
  railwright.fabric.rollout_step:
    step: release
  run_once: true
  delegate_to: "{{ __rollout_scheduler_host }}"
  become: "{{ __rollout_scheduler_become }}"
  when: not __rollout_stopped

# Ansible's own failure handling would go on to the next batch, so a stopped rollout ends here, failing all hosts.
- name: Soak, or stop
  ansible.builtin.include_tasks: "{{ 'close.yml' if __rollout_stopped else 'soak.yml' }}"
  when: __rollout_stopped or __rollout_next == 'soak'
