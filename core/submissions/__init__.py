"""A form that a browser sends twice takes effect once, and both sendings get the same answer."""
