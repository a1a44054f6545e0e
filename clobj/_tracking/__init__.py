"""Commands that are pending, their events, and waiting for them."""
