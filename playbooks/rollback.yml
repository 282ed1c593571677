---
# Undoes the latest rollout, or rollout_rollback_id, or only its rollout_rollback_racks, under the same guards.
- name: List the tags
  ansible.builtin.import_playbook: tags.yml

- name: Read the cluster
  ansible.builtin.import_playbook: survey.yml

- name: Plan the rollback
  hosts: "{{ lookup('railwright.fabric.run', 'cluster') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Plan the rollback
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: plan_rollback

- name: Subnet managers and SHARP, first when nodes are to ask for SHARP again
  hosts: "{{ lookup('railwright.fabric.run', 'fabric_first.hosts') }}"
  serial: "{{ lookup('railwright.fabric.run', 'fabric_first.sizes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Restore the fabric
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: stage

- name: Settings that all nodes must share
  hosts: "{{ lookup('railwright.fabric.run', 'fleet.hosts') }}"
  serial: "{{ lookup('railwright.fabric.run', 'fleet.sizes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Restore all nodes together
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: stage

- name: Racks
  hosts: "{{ lookup('railwright.fabric.run', 'racks.hosts') }}"
  serial: "{{ lookup('railwright.fabric.run', 'racks.sizes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Restore one rack
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: stage

- name: Subnet managers and SHARP
  hosts: "{{ lookup('railwright.fabric.run', 'fabric_last.hosts') }}"
  serial: "{{ lookup('railwright.fabric.run', 'fabric_last.sizes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Restore the fabric
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: stage

- name: Finish
  hosts: "{{ lookup('railwright.fabric.run', 'cluster') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: End the rollback
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: close
