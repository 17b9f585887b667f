"""The local stack: fetch real servers and run them on loopback. The tests use the same classes."""
