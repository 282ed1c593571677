"""A real Kubernetes control plane, with no kubelet and no kube-scheduler."""
