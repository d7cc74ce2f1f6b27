"""Run folders, manifests, approvals and publishing."""
