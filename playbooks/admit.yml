---
# Brings admit_hosts, which are out of service, to the declared settings, proves them, and resumes them.
- name: Read the cluster
  ansible.builtin.import_playbook: survey.yml

- name: Take the nodes
  hosts: "{{ lookup('railwright.fabric.run', 'cluster') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Open the admission
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: admission_open

- name: Change and judge the nodes
  hosts: "{{ lookup('railwright.fabric.run', 'admitted.hosts') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  vars:
    drift_deep: true
  tasks:
    - name: Change and judge the nodes
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: admission_change

- name: Benchmark each beside a good node
  hosts: "{{ lookup('railwright.fabric.run', 'benchmarked.hosts') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: Run the short benchmarks  # noqa: ignore-errors  A failure counts as unknown.
      ansible.builtin.import_role:
        name: railwright.fabric.validate
        tasks_from: pairs
      ignore_errors: true

- name: Finish
  hosts: "{{ lookup('railwright.fabric.run', 'cluster') }}"
  strategy: linear
  gather_facts: false
  ignore_unreachable: true
  tags: always
  tasks:
    - name: End the admission
      ansible.builtin.import_role:
        name: railwright.fabric.rollout
        tasks_from: admission_close
