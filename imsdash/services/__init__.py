"""What the interfaces call: importing, the cached pipeline, the library and long jobs."""
