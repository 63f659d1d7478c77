"""Reading the tables that people have, and writing ones that are safe to open."""
