---
- name: Restore the hosts
  vars:
    __rollout_permit: "{{ __rollout_order.permit }}"
  timeout: "{{ __rollout_order.timeout }}"
  block:
    - name: Put back the node's files and registers
      railwright.fabric.restore:
        backup_ids: "{{ __rollout_order.backups_to_undo }}"
        permit: "{{ __rollout_permit }}"
      become: "{{ railwright_become | default(true) }}"
      when: __rollout_scope != 'fabric' and not __rollout_has_hung

    - name: Put back the fabric
      ansible.builtin.include_tasks: restore_fabric.yml
      vars:
        __rollout_backup_id: "{{ __rollout_order.backups_to_undo[-1] }}"
        __rollout_later_backup_ids: "{{ __rollout_order.backups_to_undo[:-1] }}"
      when: __rollout_scope == 'fabric'
  rescue:
    - name: Keep the failure
      ansible.builtin.import_tasks: keep_failure.yml

- name: Read the hosts back against their backups
  ansible.builtin.import_tasks: backups.yml

- name: Read the restored hosts
  ansible.builtin.import_tasks: read.yml
  vars:
    __drift_read_fabric: false

- name: Confirm the restore
  railwright.fabric.rollout_step:
    step: restore
  run_once: true
