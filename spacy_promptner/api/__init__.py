"""The public functions, which the commands call. Each imports its machinery when it is called."""
