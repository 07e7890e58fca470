"""A Wikipedia dump as sentences whose link anchors are untyped spans."""
