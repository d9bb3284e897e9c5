"""Ratios against peers, measured in one run. docs/performance.md has the figures."""
