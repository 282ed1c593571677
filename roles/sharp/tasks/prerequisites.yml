---
# A rollout's survey has already done this.
- name: Check the switches' generation
  railwright.fabric.opensm_fabric_info:
    opensm:
      config_file: "{{ __sharp_opensm_options.config_file }}"
      service: "{{ __sharp_opensm_options.service }}"
    sharp: "{{ __sharp_options }}"
    deep: true
  become: "{{ railwright_become | default(true) }}"
  register: __sharp_switches
  run_once: true # noqa: run-once[task]
  when: not __sharp_in_rollout

- name: Check that a compute node can run sharp_hello
  ansible.builtin.import_tasks: hello.yml
  vars:
    __sharp_takes_a_tree: false

- name: Refuse to turn SHARP on
  ansible.builtin.fail:
    msg: "{{ __sharp_refusals | join(' ') }} Nothing was changed."
  vars:
    __sharp_refusals: >-
      {{ [__sharp_switches, __sharp_hello]
         | railwright.fabric.problems(['the fabric', __sharp_hello.node], statuses=['fault'], blocking=['sharp']) }}
  when: __sharp_refusals | length > 0
