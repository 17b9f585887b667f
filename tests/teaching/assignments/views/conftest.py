from tests.teaching.assignments.services.conftest import own_clock, people, teacher

__all__ = ["own_clock", "people", "teacher"]
