---
- name: Read the stage's hosts
  ansible.builtin.include_role:
    name: railwright.fabric.drift
    tasks_from: "{{ 'read_managers' if __rollout_scope == 'fabric' else 'read_node' }}"
    apply:
      tags: always
  when: __rollout_scope == 'fabric' or not __rollout_has_hung
