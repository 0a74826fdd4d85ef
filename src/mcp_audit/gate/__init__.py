"""The CI gate: limits, the comparison with a baseline, and the verdict."""
