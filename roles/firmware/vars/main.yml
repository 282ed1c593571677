---
__firmware_options: "{{ lookup('railwright.fabric.options', 'firmware') }}"
# One host reads the fabric: a subnet manager, or for UFM any host, since the controller asks it.
__firmware_reader: >-
  {{ (__firmware_options.subnet_managers | select('in', ansible_play_hosts) | list
      + (ansible_play_hosts[:1] if __firmware_options.has_ufm else []) + ['']) | first }}
__firmware_findings: >-
  {{ [__firmware_adapter_survey, __firmware_fabric_survey, __firmware_switch_survey]
     | map(attribute='findings', default=[]) | flatten | selectattr('check', 'match', 'firmware[.]|ufm[.]read') }}
__firmware_problems: "{{ __firmware_findings | selectattr('status', 'in', ['fault', 'unknown']) }}"
# Some faults block nothing: firmware that is newer than its pin, or flashed and not yet running.
__firmware_failures: >-
  {{ [] if __firmware_options.allow_old else
     __firmware_problems | selectattr('status', 'eq', 'fault') | selectattr('blocks', 'defined') | selectattr('blocks')
     + __firmware_problems | selectattr('status', 'eq', 'unknown') }}
