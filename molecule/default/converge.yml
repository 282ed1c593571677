---
- name: Run the main job on the nvidia flavour
  ansible.builtin.import_playbook: ../../site.yml
