"""A small InfiniBand GPU cluster in Linux namespaces. Start at `railwright.lab.api.Lab`.

Nothing is imported here, because stand-in programs on the hosts load this package at every start.
"""
