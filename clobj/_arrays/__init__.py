"""Arrays: strided views on device memory."""
