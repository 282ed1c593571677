---
- name: Put back the node's files and registers
  railwright.fabric.restore:
    backup_ids: "{{ __rollout_backup_ids }}"
  become: "{{ railwright_become | default(true) }}"
  when: __rollout_scope != 'fabric'
  ignore_errors: true
  register: __rollout_restored

- name: Put back the fabric
  when: __rollout_scope == 'fabric'
  block:
    - name: Undo each change of the fabric, newest first
      ansible.builtin.include_tasks: restore_fabric.yml
      loop: "{{ __rollout_backup_ids }}"
      loop_control:
        loop_var: __rollout_backup_id
  rescue:
    - name: Leave the failure to the confirmation
      ansible.builtin.set_fact:
        __rollout_restore_error: "{{ __rollout_failure }}"

- name: Read the restored hosts
  ansible.builtin.import_tasks: read.yml
  vars:
    __drift_read_fabric: false

- name: Confirm the restoration
  railwright.fabric.rollout_step:
    step: confirm_restored
  run_once: true
