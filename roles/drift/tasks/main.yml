---
- name: Report on what has been read
  ansible.builtin.import_tasks: report.yml
