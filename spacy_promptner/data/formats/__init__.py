"""One reader per file format, each yielding `Annotated` records."""
