"""The processes, namespaces and mounts that keep a lab alive."""
