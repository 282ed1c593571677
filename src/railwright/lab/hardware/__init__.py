"""What the kernel of a lab host would show: its PCI tree, its HCAs and their state after a boot."""
