"""Running a course: members, join links, rosters, readiness, terms, requests and notices."""
