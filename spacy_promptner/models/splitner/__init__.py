"""The stages of `splitner` over Docs: detectors, classifiers, and the model that joins them."""
