---
# Ansible fixes a play's batches when it begins. So this play has every node, and a stage only those that are free.
- name: Wait until some nodes have fallen free
  ansible.builtin.import_tasks: on_scheduler.yml
  vars:
    __rollout_step: gather

- name: Take those nodes through a stage
  ansible.builtin.include_tasks: stage.yml
  when: inventory_hostname in lookup('railwright.fabric.run', 'wave')

- name: Go on with the rest, unless the rollout has stopped
  ansible.builtin.include_tasks: waves.yml
  when: lookup('railwright.fabric.run', 'has_nodes_left')
