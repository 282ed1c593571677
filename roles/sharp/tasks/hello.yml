---
- name: Start with no answer from a compute node
  ansible.builtin.set_fact:
    __sharp_hello:
      node: the inventory
      failed: true
      msg: There is no GPU node to run sharp_hello on. Name a compute node in sharp_test_host.

- name: Try compute nodes until one passes
  ansible.builtin.include_tasks: hello_on_node.yml
  loop: "{{ __sharp_options.test_hosts }}"
  loop_control:
    loop_var: __sharp_node
