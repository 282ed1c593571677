---
- name: Check SHARP before OpenSM changes
  when: __sharp_options.enabled is not none
  block:
    - name: Read SHARP
      ansible.builtin.import_tasks: read.yml

    - name: Name the backup
      ansible.builtin.set_fact:
        __sharp_backup_id: "{{ __rollout_backup_id | default(now(utc=true, fmt='%Y%m%dT%H%M%SZ')) }}"
      run_once: true # noqa: run-once[task]

    - name: Check the switches and a compute node, before SHARP is turned on
      ansible.builtin.include_tasks: prerequisites.yml
      when: __sharp_options.enabled and __sharp_facts | rejectattr('in_opensm') | length > 0

    - name: Stop sharp_am, before SHARP is turned off
      ansible.builtin.include_tasks: change.yml
      when: not __sharp_options.enabled

    - name: Fail if sharp_am could not be stopped
      ansible.builtin.fail:
        msg: "{{ __sharp_problems | join(' ') }}"
      when: not __sharp_options.enabled and __sharp_problems | length > 0
