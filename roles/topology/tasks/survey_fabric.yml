---
- name: Survey_fabric | Discover and judge the fabric
  railwright.fabric.topology_info:
    # The baseline goes as an option of its own, which is not logged.
    settings: "{{ __topology_options | combine({'baseline_text': none}) }}"
    baseline_text: "{{ __topology_options.baseline_text }}"
    deep: "{{ drift_deep | default(false) }}"
    dump: "{{ __topology_dump | default(false) }}"
    with_nodes: "{{ __topology_with_nodes | default(true) }}"
  become: "{{ railwright_become | default(true) }}"
  register: __topology_fabric_survey
