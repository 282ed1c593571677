---
__acs_options: "{{ lookup('railwright.fabric.options', 'acs') }}"
