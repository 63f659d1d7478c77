"""Tests that go through every route, or that need the whole product running."""
