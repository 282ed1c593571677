---
# A step that finds its host lost moves scheduler_host on, and is taken again there.
- name: Go to the scheduler for the step {{ __rollout_step }}
  railwright.fabric.rollout_step:
    step: "{{ __rollout_step }}"
    scheduler_host: "{{ item }}"
  loop: "{{ lookup('railwright.fabric.run', 'scheduler_hosts') }}"
  when: item == lookup('railwright.fabric.run', 'scheduler_host')
  run_once: true
  delegate_to: "{{ item }}"
  become: "{{ lookup('railwright.fabric.run', 'scheduler_become') and railwright_become | default(true) | bool }}"
