---
argument_specs:
  main:
    short_description: Check the firmware of adapters and switches
    description:
      - Fails on firmware that is too old or cannot be read. It flashes nothing.
      - Adapters are read on each GPU node, managed switches over SSH, and the other switches in-band or from UFM.
    options:
      firmware_minimum:
        description: >-
          The oldest acceptable firmware, as a quoted version for each chip name (such as C(connectx7) or C(quantum2))
          or PSID. It is laid over the defaults, which are those of SHARP 3.7; null lifts one.
        type: raw
      firmware_pinned:
        description: The exact firmware, in the same form. None by default.
        type: raw
      firmware_allow_old:
        description: >-
          With C(true), firmware that is old or unknown is still reported, but fails no role and blocks neither SHARP nor
          adaptive routing. Default C(false).
        type: raw
      firmware_timeout:
        description: How long one switch, or one request to UFM, may take. Default C(30s).
        type: raw
      firmware_in_band:
        description: >-
          With C(false), no switch is queried with flint. Default C(true). The queries leave through C(topology_port).
        type: raw
      firmware_parallel:
        description: How many switches flint queries at once, from 1 to 64. Default C(8).
        type: raw
      firmware_known_hosts:
        description: >-
          The file, or list of files, on the controller with the host keys of managed switches. Default
          C(~/.ssh/known_hosts) and C(/etc/ssh/ssh_known_hosts).
        type: raw
      firmware_proxy_command:
        description: A command that connects to a managed switch, such as C(ssh -W %h:%p bastion). None by default.
        type: raw
      firmware_switch_os:
        description: C(mlnx-os) or C(nvos). By default it is told from the switch's prompt.
        type: raw
      firmware_ufm_url:
        description: >-
          The address of the UFM that runs the fabric, such as C(https://ufm.example.org). With it, switches are read
          from UFM, UFM's settings are compared with the declared ones, and no subnet manager is changed.
        type: raw
      firmware_ufm_token:
        description: An access token for UFM. Keep it in a vault.
        type: raw
      firmware_ufm_user:
        description: The user to log in to UFM as, without a token.
        type: raw
      firmware_ufm_password:
        description: That user's password. Keep it in a vault.
        type: raw
      firmware_ufm_ca_path:
        description: >-
          The file or folder on the controller with the authority of UFM's certificate. By default the system's
          authorities are trusted.
        type: raw
      firmware_ufm_fingerprint:
        description: The SHA-256 fingerprint of UFM's certificate, for one that is self-signed under another name.
        type: raw
