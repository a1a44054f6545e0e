"""Platforms, devices and contexts, and every driver's faults."""
