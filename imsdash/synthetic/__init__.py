"""Made-up sections with known answers, always labelled as such."""
