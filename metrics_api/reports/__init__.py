"""One module for each report: its reply, and the function that computes it."""
