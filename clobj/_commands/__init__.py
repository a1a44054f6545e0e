"""Working out a command's wait list, and enqueueing it."""
