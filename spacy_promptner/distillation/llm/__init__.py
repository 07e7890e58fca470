"""A language model as a teacher: it labels text from descriptions of the labels."""
