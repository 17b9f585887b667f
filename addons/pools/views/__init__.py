"""The pages of students and teachers."""
