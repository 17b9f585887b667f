"""Exams: assignments without `internet`, and with `exclusive`."""
