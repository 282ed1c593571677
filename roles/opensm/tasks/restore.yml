---
- name: Undo the rollout's change
  ansible.builtin.import_tasks: undo.yml
  vars:
    __opensm_undone_id: "{{ __rollout_backup_id | default(__opensm_given_backup_id) }}"

- name: Fail if a subnet manager is not restored
  ansible.builtin.fail:
    msg: "{{ __opensm_problems | join(' ') }}"
  when: __opensm_problems | length > 0
