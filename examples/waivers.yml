---
- check: firmware.hca_minimum
  hosts: r07n[01-04]
  reason: Flashed, and waiting for the March reboot
  expires: 2027-03-31
- check: "*"
  racks: r12
  reason: Powered off for recabling
  expires: 2027-02-15
