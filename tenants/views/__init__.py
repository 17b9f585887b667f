"""A person's own pages. They read the database only, and change things through the services."""
