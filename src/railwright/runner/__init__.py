"""Runs the collection's playbooks through ansible-runner."""
