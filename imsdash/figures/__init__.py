"""Figures as plain data, drawn alike by the screen, exports and reports."""
