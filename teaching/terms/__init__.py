"""The end of a term: end dates, archiving, starting afresh, and clearing out those who have left."""
