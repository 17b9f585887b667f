"""The forms that edit a Crossplane spec."""
