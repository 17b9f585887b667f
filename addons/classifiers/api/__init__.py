"""The routes of the REST API for classifiers, labels and requirements."""
