"""What every layer stands on: errors, checks, dtypes, handles, and the state of the process."""
