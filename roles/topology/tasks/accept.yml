---
- name: Accept | Survey the fabric
  ansible.builtin.import_tasks: survey_fabric.yml
  vars:
    __topology_dump: true
    __topology_with_nodes: false

- name: Accept | Fail if discovery was incomplete
  ansible.builtin.fail:
    msg: >-
      The baseline was not changed.
      {{ __topology_fabric_survey.findings | selectattr('check', 'eq', 'topology.discovery')
         | map(attribute='message') | join(' ') }}
  when: __topology_fabric_survey.facts.topology.dump is not defined

- name: Accept | Take what was named into the baseline, or else everything
  ansible.builtin.set_fact:
    __topology_accepted: "{{ __topology_fabric_survey.facts.topology.dump | railwright.fabric.accepted_cabling(__topology_options) }}"

- name: Accept | Show the changes that are being accepted
  ansible.builtin.debug:
    msg: "{{ __topology_accepted.changes }}"
  when: __topology_accepted.changes | length > 0

- name: Accept | Write the baseline on the controller
  ansible.builtin.copy:
    content: "{{ __topology_accepted.text }}"
    dest: "{{ __topology_options.baseline_path }}"
    mode: "0644"
  delegate_to: localhost
  become: false
  vars:
    # The inventory's own settings for all hosts would otherwise apply to the controller too.
    ansible_become: false
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
