"""Programs that run on lab hosts, under the machine's own Python and with the standard library alone."""
