---
__nccl_options: "{{ lookup('railwright.fabric.options', 'nccl') }}"
