---
- name: Run the commands that the site adds to the gate
  railwright.fabric.site_checks_info:
    commands: "{{ __rollout_options.gate_commands }}"
    timeout: "{{ __rollout_options.gate_timeout }}"
  become: "{{ railwright_become | default(true) }}"
  timeout: "{{ __rollout_options.change_timeout + __rollout_options.gate_timeout * __rollout_options.gate_commands | length }}"
  when: rollout_gate_commands | default(none, true) is not none and not ansible_check_mode and not __rollout_has_hung
  ignore_errors: true
  register: __rollout_site_checks
