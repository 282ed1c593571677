import json

from tests.lab.harness import ansible_playbook, declare, railwright, running_lab

SUBJECTS = ("acs.", "gpudirect.", "nccl.", "node.", "firmware.hca_")
ROLES_ALONE = """
- hosts: gpu_nodes
  gather_facts: false
  roles: [railwright.fabric.acs, railwright.fabric.gpudirect, railwright.fabric.nccl]
"""
REGISTERED = """\
  tasks:
    - assert: {that: __acs_result.changes | length > 16 and __acs_result.findings | length > 0, quiet: true}
"""


def drift(lab):
    report = json.loads(railwright(lab, "drift", "--limit", "gpu_nodes", "--format", "json").stdout)
    return {
        (finding["host"], finding["check"], finding["status"])
        for finding in report["findings"]
        if finding["check"].startswith(SUBJECTS) and finding["status"] != "ok"
    }


def acs_bits(lab, host):
    """As setpci shows them."""
    script = 'cd /sys/bus/pci/devices; for d in *; do echo "$d" $(setpci -s "$d" ECAP_ACS+6.w 2>/dev/null); done'
    return dict(line.split() for line in lab.run(host, script).stdout.splitlines() if " " in line)


def test_each_platform_gets_what_it_needs_and_keeps_it_over_a_reboot(tmp_path):
    playbook = tmp_path / "roles.yml"
    playbook.write_text(ROLES_ALONE)
    with running_lab(racks=(3, 1, 1), platforms=("h100", "gb300", "vm"), scheduler="none", become=True) as lab:
        # The third node of a rack numbers its adapters otherwise than the first two.
        h100, gb300, vm = "r01n03", "r02n01", "r03n01"
        declare(lab, nccl_profile=True)
        ansible_playbook(lab, playbook, "--check", "--diff", expect=0)
        assert set(acs_bits(lab, h100).values()) == {"001d"}
        assert not lab.path(h100, "/etc/nccl.conf").exists()

        assert "Reboot pending" in ansible_playbook(lab, playbook, expect=0).stdout
        lab.reboot(h100)
        lab.reboot(gb300)
        left_alone = {(vm, "acs.policy", "advice")}
        assert drift(lab) == left_alone
        assert list(acs_bits(lab, h100).values()).count("0000") == 16
        assert sorted(bits for bits in acs_bits(lab, gb300).values() if bits != "001d") == sorted(
            ["0015", "0019", "001c"] * 4
        )
        assert set(acs_bits(lab, vm).values()) == {"001d"}
        rails = ",".join(rail.device for rail in lab.host(h100).rails)
        assert f"\nNCCL_IB_HCA=={rails}\n" in lab.files(h100).read("/etc/nccl.conf")

        for fault in ("acs-on", "acs-not-at-boot", "nccl-edited"):
            lab.inject(fault, h100)
            lab.inject(fault, gb300)
        for fault in ("peermem-unloaded", "narrow-pcie-link", "nccl-overridden", "old-hca-firmware", "old-gpu-driver"):
            lab.inject(fault, h100)
        mendable = {
            (host, check, "drift")
            for host in (h100, gb300)
            for check in ("acs.effective", "acs.boot", "nccl.configured")
        }
        for_a_person = {
            (h100, "gpudirect.pcie_link", "fault"),
            (h100, "gpudirect.versions", "fault"),
            (h100, "nccl.override", "fault"),
            (h100, "nccl.agreement", "fault"),
            (h100, "firmware.hca_minimum", "fault"),
            (h100, "firmware.hca_mixed", "advice"),
        }
        assert drift(lab) == left_alone | mendable | for_a_person | {(h100, "gpudirect.peer_memory", "drift")}
        ansible_playbook(lab, playbook, expect=0)
        assert drift(lab) == left_alone | for_a_person


def test_verbose_output_is_brief_but_registered_whole_and_shows_no_credential(start_lab, tmp_path):
    lab = start_lab(racks=(1,), flavour="upstream", scheduler="none")
    declare(lab, nccl_env={"HF_TOKEN": "s3cret"})
    playbook = tmp_path / "roles.yml"
    playbook.write_text(ROLES_ALONE + REGISTERED)

    brief = ansible_playbook(lab, playbook, "--check", "-v", expect=0).stdout
    assert "and 14 more: 0x1d -> 0x00" in brief
    assert len(brief.splitlines()) < 110
    whole = ansible_playbook(lab, playbook, "--diff", "-vvv", expect=0).stdout
    survey = ("playbooks/drift.yml", "--limit", "gpu_nodes", "-vvv")
    surveyed = ansible_playbook(lab, *survey, "-e", "drift_transport=ansible").stdout
    assert all("HF_TOKEN: (secret)" in output and "status: ok" in output for output in (whole, surveyed))
    assert "s3cret" not in brief + whole + surveyed + ansible_playbook(lab, *survey).stdout
