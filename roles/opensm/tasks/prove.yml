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

- name: Tell the others how the election went
  ansible.builtin.import_tasks: share.yml

- name: Read the proof again, now that all have settled
  railwright.fabric.opensm_proof:
    opensm: "{{ __opensm_options }}"
    secrets: "{{ __opensm_secrets.opensm }}"
  become: "{{ railwright_become | default(true) }}"
  register: __opensm_step
  ignore_errors: true
  ignore_unreachable: true
  when: __opensm_problems | length == 0

- name: Tell the others how the proof went
  ansible.builtin.import_tasks: share.yml

- name: Require a master among them
  ansible.builtin.set_fact:
    __opensm_problems:
      - No subnet manager of the inventory became master. Look for a stranger with `saquery -s`.
  when:
    - __opensm_problems | length == 0 and __opensm_order.expects_master
    - "'master' not in __opensm_order.hosts | map('extract', hostvars, ['__opensm_step', 'facts', 'opensm', 'state'])"

- name: Restore every subnet manager, and fail with the reason
  ansible.builtin.include_tasks: give_up.yml
  when: __opensm_problems | length > 0

- name: Note that the change is proved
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
