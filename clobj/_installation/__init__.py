"""Which drivers are registered on this machine, and what to install if none works."""
