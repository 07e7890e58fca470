"""The networks of the `promptner` component."""
