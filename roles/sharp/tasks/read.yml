---
- name: Read SHARP on the subnet managers
  railwright.fabric.opensm_info:
    opensm: "{{ __sharp_opensm_options }}"
    secrets: "{{ __sharp_secrets.opensm }}"
    sharp: "{{ __sharp_options }}"
    sharp_secrets: "{{ __sharp_secrets.sharp }}"
  become: "{{ railwright_become | default(true) }}"
  register: __sharp_reading
  ignore_errors: true
  ignore_unreachable: true

- name: Refuse if SHARP cannot run
  ansible.builtin.fail:
    msg: "{{ __sharp_refusals | join(' ') }}"
  vars:
    __sharp_asked: "{{ __sharp_answered + [inventory_hostname] | difference(__sharp_answered) }}"
    __sharp_refusals: >-
      {{ __sharp_asked | map('extract', hostvars, '__sharp_reading')
         | railwright.fabric.problems(__sharp_asked, blocking=['*', 'sharp']) }}
  when: __sharp_refusals | length > 0
