"""Writing a pipeline whose encoders run in int8."""
