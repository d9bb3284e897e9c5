"""Files for the user: reports, tables and the commands that repeat an analysis."""
