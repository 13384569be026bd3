"""Soak test: runs a mixed workload and checks for resource leaks."""
