---
__validate_become: "{{ railwright_become | default(true) }}"
__validate_hosts: "{{ __rollout_gate_hosts | default(ansible_play_batch) }}"
