"""Times Second Pass beside a bare Django app, in one run. See docs/performance.md."""
