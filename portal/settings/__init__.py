"""`production` is the default; `local` is for the local stack alone."""
