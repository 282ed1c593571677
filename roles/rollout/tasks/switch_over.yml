---
- name: Take one half of the switch-over
  vars:
    __rollout_backup_id: "{{ __rollout_order.backup_id }}"
    __rollout_permit: "{{ __rollout_order.permit }}"
  timeout: "{{ __rollout_order.timeout }}"
  block:
    - name: Write the NCCL settings that all ranks of a job must share
      ansible.builtin.import_role:
        name: railwright.fabric.nccl
        rolespec_validate: false
  rescue:
    - name: Keep the failure
      ansible.builtin.import_tasks: keep_failure.yml
