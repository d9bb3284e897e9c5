"""What there is to see, described once for the screen, for exported figures and for reports."""
