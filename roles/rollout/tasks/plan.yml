---
- name: Plan, under the fabric's lock
  run_once: true
  block:
    - name: Choose where the lock is kept and the scheduler is asked
      railwright.fabric.rollout_step:
        step: prepare
        mode: "{{ __rollout_mode | default('apply') }}"
        plan_only: "{{ __rollout_plan_only | default(false) }}"

    - name: Learn whether the nodes outside --limit have the fleet-wide settings
      railwright.fabric.node_info:
        acs: "{{ lookup('railwright.fabric.options', 'acs', host=item) }}"
        gpudirect: "{{ lookup('railwright.fabric.options', 'gpudirect', host=item) }}"
        nccl: "{{ lookup('railwright.fabric.options', 'nccl', host=item) }}"
        firmware: "{{ lookup('railwright.fabric.options', 'firmware', host=item) }}"
      loop: "{{ lookup('railwright.fabric.run', 'witnesses') }}"
      delegate_to: "{{ item }}"
      become: "{{ railwright_become | default(true) }}"
      ignore_errors: true
      register: __rollout_witnesses

    - name: Take the fabric's lock
      railwright.fabric.rollout_step:
        step: lock
        host: "{{ item }}"
      loop: "{{ lookup('railwright.fabric.run', 'lock_hosts') }}"
      delegate_to: "{{ item }}"
      become: "{{ railwright_become | default(true) }}"

    - name: Make the plan, and refuse what may not be done
      railwright.fabric.rollout_step:
        step: plan
      delegate_to: "{{ __rollout_scheduler_host }}"
      become: "{{ __rollout_scheduler_become }}"
