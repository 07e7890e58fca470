"""The torch modules as thinc models that read Docs."""
