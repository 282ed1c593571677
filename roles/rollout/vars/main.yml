---
# The steps' decisions, read afresh at each use.
__rollout_next: "{{ lookup('railwright.fabric.run', 'next') }}"
__rollout_scope: "{{ lookup('railwright.fabric.run', 'scope') }}"
__rollout_stopped: "{{ lookup('railwright.fabric.run', 'outcome') is not none }}"
__rollout_roles: "{{ lookup('railwright.fabric.run', 'roles')[inventory_hostname] }}"
__rollout_backup_ids: "{{ lookup('railwright.fabric.run', 'backup_ids').get(inventory_hostname, []) }}"
__rollout_scheduler_host: "{{ lookup('railwright.fabric.run', 'scheduler_host') }}"
__rollout_scheduler_become: >-
  {{ lookup('railwright.fabric.run', 'scheduler_become') and railwright_become | default(true) | bool }}

__rollout_options: "{{ lookup('railwright.fabric.options', 'rollout') }}"

# What a rescue block leaves for the gate.
__rollout_failure:
  stage: "{{ lookup('railwright.fabric.run', 'stage') }}"
  message: "{{ ansible_failed_result.msg | default('A task failed on another host of the stage.') }}"
