"""Watches the calls into the driver. Nothing here is imported until a diagnostic is on."""
