---
- name: Change the hosts
  vars:
    __rollout_backup_id: "{{ __rollout_order.backup_id }}"
    __rollout_permit: "{{ __rollout_order.permit }}"
    __rollout_is_cluster_idle: "{{ lookup('railwright.fabric.run', 'is_cluster_idle') }}"
    __rollout_roles: "{{ __rollout_order.roles }}"
  timeout: "{{ __rollout_order.timeout }}"
  block:
    - name: Run the stage's roles
      ansible.builtin.include_tasks:
        file: "change_{{ 'fabric' if __rollout_scope == 'fabric' else 'nodes' }}.yml"
  rescue:
    - name: Keep the failure
      ansible.builtin.import_tasks: keep_failure.yml

- name: Read the hosts after the change
  ansible.builtin.import_tasks: read.yml
  when: not ansible_check_mode

- name: Run the site's own checks
  ansible.builtin.import_tasks: site_checks.yml
