---
- name: Bring the nodes to the declared settings
  block:
    - name: Open the nodes' backups
      ansible.builtin.import_tasks: backups.yml
      vars:
        __rollout_opens: true

    - name: Read the nodes before the change
      ansible.builtin.import_tasks: read.yml

    - name: Confirm that the nodes are still out of service, and choose each one's roles
      ansible.builtin.import_tasks: on_scheduler.yml
      vars:
        __rollout_step: admission.give_orders

    - name: Change the nodes, and read them again
      ansible.builtin.include_tasks: run_roles.yml
      when: __rollout_next != 'stop'

    - name: Read the fabric, from the first subnet manager that can
      ansible.builtin.import_tasks: on_managers.yml
      vars:
        __rollout_step: admission.read_fabric
        __rollout_hosts: watched_managers

    - name: Judge the nodes, and choose their partners for the benchmark
      ansible.builtin.import_tasks: on_scheduler.yml
      vars:
        __rollout_step: admission.judge
  rescue:
    - name: Stop on a failure that no step was to judge
      railwright.fabric.rollout_step:
        step: abort
        message: "{{ ansible_failed_result.msg | default('A task failed.') }}"
      run_once: true
