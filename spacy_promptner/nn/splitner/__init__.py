"""The networks of Split-NER (Arora and Park 2023), and of its nested form."""
