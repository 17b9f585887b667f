"""What an operator runs once, before the portal does: setting up the realm, and preparing the Helm chart."""
