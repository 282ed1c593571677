---
- name: Compare the hosts and make the report
  railwright.fabric.drift_report:
  run_once: true
  register: __drift_report

# A separate task, because Ansible prints the whole result of a task that fails.
- name: Fail on drift, a fault or an unknown result
  ansible.builtin.fail:
    msg: "{{ __drift_report.msg }}"
  run_once: true
  when: __drift_options.fail and not __drift_report.well
