"""The Django admin's site and its first page. Each app has its own `admin` for its tables."""
