"""What a manager changes. The rules for one person's role are in `tenants.enrolment.access`."""
