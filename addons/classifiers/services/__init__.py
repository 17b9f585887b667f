"""Every change to classifiers, to the cluster's labels and to what workspaces require."""
