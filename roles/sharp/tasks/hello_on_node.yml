---
- name: Test this node, unless another has passed
  when: __sharp_hello.findings | default([]) | map(attribute='status') != ['ok']
  block:
    - name: Run sharp_hello, or check that it could run, on {{ __sharp_node }}
      railwright.fabric.sharp_hello:
        settings: "{{ __sharp_options }}"
        pairs: "{{ __sharp_options.test_pairs[__sharp_node] }}"
        manager: "{{ __sharp_facts | sort(attribute='beside_master') | last | default({}) }}"
        # One wait is enough: a later node would only wait for the same sharp_am again.
        wait: "{{ __sharp_hello.findings is undefined }}"
      become: "{{ railwright_become | default(true) }}"
      check_mode: "{{ not __sharp_takes_a_tree }}"
      delegate_to: "{{ __sharp_node }}"
      run_once: true # noqa: run-once[task]
      register: __sharp_answer
      ignore_errors: true
      ignore_unreachable: true

    # Do not replace an earlier node's findings with a later node's failure to answer.
    - name: Keep the answer
      ansible.builtin.set_fact:
        __sharp_hello: "{{ __sharp_answer | combine({'node': __sharp_node}) }}"
      when: __sharp_answer.findings is defined or __sharp_hello.findings is undefined
