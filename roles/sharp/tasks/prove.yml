---
- name: Run sharp_hello on a compute node
  ansible.builtin.import_tasks: hello.yml
  vars:
    __sharp_takes_a_tree: true

# If every tree is in use, or no node answers, the change is kept and drift reports sharp.proof as unknown.
- name: Read the result of sharp_hello
  ansible.builtin.set_fact:
    __sharp_problems: >-
      {{ [{'findings': __sharp_hello.findings | default([])}]
         | railwright.fabric.problems([__sharp_hello.node], statuses=['fault']) }}
    __sharp_unknown: "{{ [__sharp_hello] | railwright.fabric.problems([__sharp_hello.node], statuses=['unknown']) }}"

- name: Record that SHARP is proved
  railwright.fabric.sharp:
    accept: true
  become: "{{ railwright_become | default(true) }}"
  when: (__sharp_problems + __sharp_unknown) | length == 0 and __sharp_reading.facts.sharp.beside_master

# A rollout would undo a failed role. Its gate finds the same unknown result, and pauses.
- name: Report that SHARP is not proved yet
  ansible.builtin.debug:
    msg: "sharp_am runs, but SHARP is not proved; the next run tries again. {{ __sharp_unknown | join(' ') }}"
  failed_when: not __sharp_in_rollout
  when: __sharp_unknown | length > 0
