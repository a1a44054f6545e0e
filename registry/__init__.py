"""Data only: the pinned cl.xml, and what cl.xml does not say. See docs/regenerating.md."""
