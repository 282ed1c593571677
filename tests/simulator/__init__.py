"""Runs the real playbooks, steps and commands against hosts, a scheduler and a clock that live in memory."""
