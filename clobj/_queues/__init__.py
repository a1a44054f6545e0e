"""The Queue that users hold."""
