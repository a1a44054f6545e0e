"""The timeline of calls and commands."""
