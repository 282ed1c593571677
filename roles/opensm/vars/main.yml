---
# Links may be reset once a rollout has emptied the cluster.
__opensm_options: >-
  {{ lookup('railwright.fabric.options', 'opensm')
     | combine({'allow_link_reset': true} if __rollout_is_cluster_idle | default(false) else {}) }}
__opensm_sharp_options: "{{ lookup('railwright.fabric.options', 'sharp') }}"
__opensm_secrets: "{{ lookup('railwright.fabric.options', 'secrets') }}"
__opensm_now: "{{ now(utc=true, fmt='%Y%m%dT%H%M%SZ') }}"
# Routing that could not be proved is undone at once, even if the window has closed meanwhile.
__opensm_undo_permit: >-
  {{ none if __rollout_permit is undefined
     else __rollout_permit if __opensm_undone_id is defined else __rollout_order.permit_past_window }}
