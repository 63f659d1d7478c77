"""Reports, gates, dashboards and charts, and their read-only API."""
