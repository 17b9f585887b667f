"""An assignment's starter: the objects that each team's namespace begins with."""
