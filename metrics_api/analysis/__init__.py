"""Classifier quality, thresholds, what-if, simulation, cost and comparison: each computed, then laid out."""
