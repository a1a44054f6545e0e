"""The hand-written half of clraw, which the generated functions call. Nothing here is public."""
