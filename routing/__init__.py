"""Policies, runs and items: reading files, matching terms, tiers and priority."""
