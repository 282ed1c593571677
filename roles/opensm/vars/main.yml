---
__opensm_options: "{{ lookup('railwright.fabric.options', 'opensm') }}"
__opensm_sharp_options: "{{ lookup('railwright.fabric.options', 'sharp') }}"
__opensm_secrets: "{{ lookup('railwright.fabric.options', 'secrets') }}"
__opensm_now: "{{ now(utc=true, fmt='%Y%m%dT%H%M%SZ') }}"
