"""The components that all pages are built from."""
