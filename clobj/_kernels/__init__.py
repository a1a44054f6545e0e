"""Programs and kernels as users hold them: arguments, launches and graphs."""
