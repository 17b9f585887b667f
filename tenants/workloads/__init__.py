"""What runs in a person's namespaces: seen, changed and shared from the browser, as that person."""
