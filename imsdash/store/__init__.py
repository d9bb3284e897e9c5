"""What users make, as typed records in one SQLite file. All SQL is here."""
