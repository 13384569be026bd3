"""Benchmarks every command on Troupe, Redis and Valkey, and ranks the ratios."""
