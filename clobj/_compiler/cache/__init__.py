"""The program cache: keeps what a build gave, for later processes."""
