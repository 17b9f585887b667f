"""A client of two Crossplane types. The provider talks to the cloud; we only write its objects and read its reports."""
