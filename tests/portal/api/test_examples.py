"""What "Try it out" sends if nobody edits it."""

import json
import re

from portal.api import examples
from portal.api.views import document
from tests.portal.api.lab import operations
from tests.portal.permissions.campus import undone
from workspaces.models import Workspace

# These need a state that the small lab is not in: an open request, an empty class, a cluster.
NOT_IN_THE_LAB = ("/requests/{id}/", "/new-term/", "/claims/", "/classifier-preview/")


def bodies():
    for method, path, operation in operations():
        if content := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            yield method, path, operation, content


def test_whatever_creates_or_takes_a_time_has_an_example():
    components = json.loads(document())["components"]["schemas"]

    def has_time(schema):
        text = json.dumps(schema)
        return "date-time" in text or any(has_time(components[name]) for name in re.findall(r'schemas/(\w+)"', text))

    needing = [one for one in bodies() if "201" in one[2]["responses"] or has_time(one[3]["schema"])]
    assert needing and [(method, path) for method, path, _, content in needing if "example" not in content] == []
    assert examples.BODIES.keys() <= components.keys()


def test_each_example_is_accepted_and_ends_no_course(lab):
    refused, tried = {}, 0
    for method, path, _, content in bodies():
        if "example" in content and not any(part in path for part in NOT_IN_THE_LAB):
            address = path.format(**{name: lab.existing(path, name) for name in re.findall(r"{(\w+)}", path)})
            with undone():
                answer = getattr(lab.clients["admin"], method)(address, json=content["example"])
                assert all(one.end_to_come == one.ends_at for one in Workspace.objects.all())
            tried += 1
            if answer.status_code >= 300:
                refused[method, path] = answer.text
    assert tried > 20 and not refused
