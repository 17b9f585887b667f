"""Programs that a course offers, such as JupyterLab. Students run them in their own namespaces, behind the gateway."""
