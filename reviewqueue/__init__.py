"""Queues, intake, leases, decisions, appeals and webhooks."""
