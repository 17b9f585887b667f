"""The help desk: finding a person, and what stands in their way."""
