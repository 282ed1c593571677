---
- name: Compare the hosts and make the report
  railwright.fabric.drift_report:
  run_once: true
  register: __drift_report

# Its own task, since Ansible prints all that a failed one returns.
- name: Fail unless all is well
  ansible.builtin.fail:
    msg: "{{ __drift_report.msg }}"
  run_once: true
  when: __drift_options.fail and not __drift_report.well
