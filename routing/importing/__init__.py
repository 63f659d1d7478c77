"""From files to a run: which column is which, checking, joining and storing."""
