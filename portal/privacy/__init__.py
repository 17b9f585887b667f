"""What the portal holds about a person: exporting it, erasing it, and forgetting old audit entries."""
