---
- name: Leave the failure to the step that judges the stage
  ansible.builtin.set_fact:
    __rollout_failure:
      stage: "{{ __rollout_order.stage }}"
      state: "{{ __rollout_next }}"
      result:
        msg: "{{ ansible_failed_result.msg | default('A task failed on another host of the stage.') }}"
        timedout: "{{ {'period': __rollout_order.timeout} if ansible_failed_result.timedout is defined else none }}"
