---
- name: Save the reason for the failure
  ansible.builtin.set_fact:
    __opensm_reason: "{{ __opensm_problems | join(' ') }}"

- name: Undo every change that is not proved
  ansible.builtin.import_tasks: undo.yml

- name: Fail with the reason
  ansible.builtin.fail:
    msg: >-
      {{ __opensm_reason }}
      {{ 'Not every subnet manager could be restored. ' ~ __opensm_problems | join(' ') if __opensm_problems
         else 'The old files were restored on every subnet manager.' }}
