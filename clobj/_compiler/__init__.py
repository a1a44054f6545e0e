"""From source text to a built program, and the signatures of its kernels."""
