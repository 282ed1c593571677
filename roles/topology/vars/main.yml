---
__topology_options: "{{ lookup('railwright.fabric.options', 'topology') }}"
