---
- name: Go to the subnet managers for the step {{ __rollout_step }}
  railwright.fabric.rollout_step:
    step: "{{ __rollout_step }}"
    host: "{{ item }}"
  loop: "{{ lookup('railwright.fabric.run', __rollout_hosts) }}"
  run_once: true
  delegate_to: "{{ item }}"
  become: "{{ railwright_become | default(true) }}"
