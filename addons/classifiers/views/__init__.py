"""An admin's pages for classifiers, and a manager's tab for requirements."""
