---
# Twice, because a host that answered early may have become the master while the others still waited.
- name: Wait for the election, and read the proof from the master
  railwright.fabric.opensm_proof:
    opensm: "{{ __opensm_options }}"
    secrets: "{{ __opensm_secrets.opensm }}"
  become: "{{ railwright_become | default(true) }}"
  register: __opensm_step
  ignore_errors: true
  ignore_unreachable: true
  when: __opensm_problems | length == 0

- name: Share the result of the election
  ansible.builtin.import_tasks: share.yml

- name: Read the proof again, now that the election is over
  railwright.fabric.opensm_proof:
    opensm: "{{ __opensm_options }}"
    secrets: "{{ __opensm_secrets.opensm }}"
  become: "{{ railwright_become | default(true) }}"
  register: __opensm_step
  ignore_errors: true
  ignore_unreachable: true
  when: __opensm_problems | length == 0

- name: Share the result of the proof
  ansible.builtin.import_tasks: share.yml

- name: Check that one of the subnet managers is master
  ansible.builtin.set_fact:
    __opensm_problems:
      - >-
        No subnet manager in the inventory became master. List the subnet managers with `saquery -s`, and look for
        one that is not in the inventory.
  when:
    - __opensm_problems | length == 0 and __opensm_order.expects_master
    - "'master' not in __opensm_order.hosts | map('extract', hostvars, ['__opensm_step', 'facts', 'opensm', 'state'])"

- name: Restore every subnet manager, and fail with the reason
  ansible.builtin.include_tasks: give_up.yml
  when: __opensm_problems | length > 0

- name: Record that the change is proved
  railwright.fabric.opensm_proof:
    accept: true
  become: "{{ railwright_become | default(true) }}"

# A rollout's own gate does this.
- name: Ask the switches whether they route adaptively
  railwright.fabric.opensm_fabric_info:
    opensm: "{{ __opensm_options }}"
    secrets: "{{ __opensm_secrets.opensm }}"
    deep: true
  become: "{{ railwright_become | default(true) }}"
  register: __opensm_switches
  failed_when: >-
    __opensm_switches is failed or __opensm_switches.findings | selectattr('status', 'eq', 'fault') | length > 0
  when: __rollout_backup_id is undefined and __opensm_order.reroutes and __opensm_step.facts.opensm.state == 'master'
