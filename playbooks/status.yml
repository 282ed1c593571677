---
# For `railwright status` and `railwright unlock`.
- name: Check the inventory
  ansible.builtin.import_playbook: preflight.yml

- name: Read the lock and the journal
  hosts: "{{ lookup('railwright.fabric.run', 'cluster') }}"
  strategy: linear
  gather_facts: false
  tags: always
  tasks:
    - name: Read the lock and the scheduler
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: overview

    - name: Read the journal
      railwright.fabric.rollout_step:
        step: "{{ 'locks' if __rollout_release is defined else 'status' }}"
        rollout: "{{ __rollout_shown | default(omit) }}"
      run_once: true
