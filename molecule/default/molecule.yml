---
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_EPHEMERAL_DIRECTORY}/lab/inventory
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    ANSIBLE_PIPELINING: "true"
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
    verify: ../shared/verify.yml
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
