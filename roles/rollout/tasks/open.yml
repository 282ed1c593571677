---
- name: Begin the run, under the lock
  ansible.builtin.import_tasks: begin.yml

- name: Read the journal and the scheduler
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: ask

- name: Learn which fleet-wide settings the nodes outside --limit have
  railwright.fabric.node_info:
    settings: "{{ lookup('railwright.fabric.options', 'gpu_node', host=item) }}"
  loop: "{{ lookup('railwright.fabric.run', 'sampled_nodes') }}"
  run_once: true
  delegate_to: "{{ item }}"
  become: "{{ railwright_become | default(true) }}"
  timeout: "{{ __rollout_options.change_timeout }}"
  ignore_errors: true
  register: __rollout_sampled
