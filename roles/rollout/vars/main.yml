---
# The steps' decisions, read afresh at each use.
__rollout_next: "{{ lookup('railwright.fabric.run', 'next') }}"
__rollout_scope: "{{ lookup('railwright.fabric.run', 'scope') }}"
__rollout_order: "{{ lookup('railwright.fabric.run', 'order', host=inventory_hostname) }}"

__rollout_options: "{{ lookup('railwright.fabric.options', 'rollout') }}"

# A host that has hung in this stage is not waited for again.
__rollout_has_hung: >-
  {{ __rollout_failure.result.timedout | default(false) and __rollout_failure.stage == __rollout_order.stage }}
