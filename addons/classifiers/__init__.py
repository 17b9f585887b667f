"""What the cluster can do: Sveltos Classifiers, the labels they give it, and the workspaces that need them."""
