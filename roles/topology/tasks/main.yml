---
- name: Survey the fabric
  ansible.builtin.import_tasks: survey_fabric.yml
  vars:
    __topology_with_nodes: false

- name: Fail on a fault, or on what could not be read
  ansible.builtin.fail:
    msg: "{{ __topology_problems }}"
  when: __topology_problems | length > 0
  vars:
    __topology_problems: "{{ __topology_fabric_survey.findings | selectattr('status', 'in', ['fault', 'unknown']) }}"
