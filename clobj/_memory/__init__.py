"""The kinds of device memory, and the commands that move their data."""
