"""What outlasts a request: terminals, followed logs and downloads. `tenant-portal streams` carries them.

The web process only draws their pages and hands out tickets.
"""
