"""Will the course fit? Demand against the nodes, a planner, and a client of Crossplane."""
