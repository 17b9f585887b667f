"""How the REST API shows a workspace. Its routes need memberships, so they are in `tenants.enrolment.api`."""
