---
__gpudirect_options: "{{ lookup('railwright.fabric.options', 'gpudirect') }}"
