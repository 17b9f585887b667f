"""What lets a person use kubectl: their kubeconfig, with a sign-in or with a token."""
