---
- name: Pairs | Choose the nodes
  ansible.builtin.import_tasks: prepare.yml

- name: Pairs | Run a short benchmark on each drained node and its partner
  railwright.fabric.validation_step:
    step: gate
    hosts: "{{ item }}"
    drained: "{{ item[:1] }}"
    drain_reason: "{{ lookup('railwright.fabric.run', 'drain_reason') }}"
  loop: "{{ lookup('railwright.fabric.run', 'pairs') }}"
  run_once: true
  delegate_to: "{{ lookup('railwright.fabric.options', 'validate').launcher_host or item[0] }}"
  become: "{{ __validate_become }}"
  register: __validate_pairs
