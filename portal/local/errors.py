class StackError(Exception):
    """The stack cannot start or go on. The message is for the person at the terminal."""


class Unavailable(StackError):
    """A server cannot be had on this machine: the platform has no build of it, or its download failed."""
