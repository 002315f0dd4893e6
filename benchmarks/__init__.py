"""Speed, as ratios to the fastest peer in the same run. Start with ``python -m benchmarks -h``."""
