---
# The whole job. The plan decides which hosts each play gets, and in which batches; it also applies --tags, so
# every play is tagged always and no guard can be left out.
- name: List the tags
  ansible.builtin.import_playbook: tags.yml

- name: Read the cluster, firmware included
  ansible.builtin.import_playbook: survey.yml
  vars:
    drift_deep: true

- name: Plan
  hosts: "{{ lookup('railwright.fabric.run', 'cluster') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Plan the rollout
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: plan

- name: Subnet managers and SHARP
  hosts: "{{ lookup('railwright.fabric.run', 'fabric_first.hosts') }}"
  serial: "{{ lookup('railwright.fabric.run', 'fabric_first.sizes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  vars:
    drift_deep: true
  tasks:
    - name: Change the fabric
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: stage

- name: Nodes that an earlier run left soaking
  hosts: "{{ lookup('railwright.fabric.run', 'soak.hosts') }}"
  serial: "{{ lookup('railwright.fabric.run', 'soak.sizes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Finish the soak
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: stage

- name: Canary
  hosts: "{{ lookup('railwright.fabric.run', 'canary.hosts') }}"
  serial: "{{ lookup('railwright.fabric.run', 'canary.sizes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Change one node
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
    - name: Change one rack
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: stage

- name: Nodes, as they fall free
  hosts: "{{ lookup('railwright.fabric.run', 'nodes.hosts') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Change the nodes that are free, again and again
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: waves

- name: Canary of the settings that all nodes must share
  hosts: "{{ lookup('railwright.fabric.run', 'fleet_canary.hosts') }}"
  serial: "{{ lookup('railwright.fabric.run', 'fleet_canary.sizes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Try them on one drained node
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
    - name: Change all nodes together
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: stage

- name: Subnet managers and SHARP, last when SHARP is being turned off
  hosts: "{{ lookup('railwright.fabric.run', 'fabric_last.hosts') }}"
  serial: "{{ lookup('railwright.fabric.run', 'fabric_last.sizes') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  vars:
    drift_deep: true
  tasks:
    - name: Change the fabric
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
    - name: End the rollout
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: close
