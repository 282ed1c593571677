---
# The states of plugin_utils/rollout/machine.py, in its order. Each ends with a step that says which comes next.
- name: Take the stage through its states
  block:
    - name: Enter the next stage of the plan
      railwright.fabric.rollout_step:
        step: idle
      run_once: true

    - name: Confirm the lock and the master subnet manager
      ansible.builtin.import_tasks: admit.yml
      when: __rollout_next == 'admit'

    - name: Check the window and the budget, drain, and wait for jobs
      ansible.builtin.import_tasks: on_scheduler.yml
      vars:
        __rollout_step: drain
      when: __rollout_next == 'drain'

    - name: Read the hosts again, and compare them with the plan
      ansible.builtin.include_tasks: approve.yml
      when: __rollout_next == 'approve'

    - name: Change the hosts, and judge them
      ansible.builtin.include_tasks: change.yml
      when: __rollout_next == 'change'

    - name: Judge the stage by its benchmarks
      ansible.builtin.include_tasks: benchmark.yml
      when: __rollout_next == 'benchmark'

    - name: Prepare the fleet-wide settings on every node
      ansible.builtin.include_tasks: prepare.yml
      when: __rollout_next == 'prepare'

    - name: Stop new jobs from starting
      ansible.builtin.import_tasks: on_scheduler.yml
      vars:
        __rollout_step: hold
      when: __rollout_next == 'hold'

    - name: Switch every node over, and judge them
      ansible.builtin.include_tasks: switch.yml
      when: __rollout_next == 'switch'

    - name: Restore the hosts, and confirm it
      ansible.builtin.include_tasks: restore.yml
      when: __rollout_next == 'restore'

    - name: Resume the nodes that this rollout drained
      ansible.builtin.import_tasks: on_scheduler.yml
      vars:
        __rollout_step: release
      when: __rollout_next == 'release'

    - name: Let the nodes run jobs, and judge them again
      ansible.builtin.include_tasks: soak.yml
      when: __rollout_next == 'soak'
  rescue:
    - name: Stop on a failure that no step was to judge
      railwright.fabric.rollout_step:
        step: abort
        message: "{{ ansible_failed_result.msg | default('A task failed.') }}"
      run_once: true

# Ansible's own failure handling would go on to the next batch, so a stopped rollout ends here, failing all hosts.
# Nodes that are taken as they fall free are all in one batch, after which only the last play has hosts.
- name: Stop
  ansible.builtin.include_tasks: close.yml
  when: __rollout_next == 'stop' and not lookup('railwright.fabric.run', 'wave')
