"""The gateway: an address behind sign-in for each HTTP port of a Service. See docs/operators/gateway.md.

`proxy/` is the process that carries the bytes. The rest runs in the web process, and answers its questions.
"""
