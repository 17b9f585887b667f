"""What "Try it out" sends if nobody edits it."""

import json
import re

from portal.api import examples
from portal.api.views import document
from teaching.requests import services as requests
from tests.factories import actor_of, quota
from tests.portal.api.lab import operations
from tests.portal.permissions.campus import undone
from workspaces.models import Workspace

# These get past the checks of their body, and then find no free server or no cluster.
AT_BEST = {"claims": 429, "classifier-preview": 503}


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


def test_each_example_is_accepted_and_ends_no_course(lab, settings, tmp_path):
    settings.PORTAL_KUBECONFIG = str(tmp_path / "no-cluster")
    wish = {"workspace": "physics", "quota": quota("8"), "reason": "More"}
    lab.ids["requests"] = requests.ask(actor=actor_of(lab.accounts["manager"]), kind="quota", fields=wish).pk
    refused, tried = {}, 0
    for method, path, _, content in bodies():
        if "example" in content:
            address = path.format(**{name: lab.existing(path, name) for name in re.findall(r"{(\w+)}", path)})
            with undone():
                if path.endswith("/new-term/"):  # its example removes nobody, so it is refused for a class
                    address = address.replace("physics", "art")
                answer = getattr(lab.clients["student" if path.endswith("/claims/") else "admin"], method)(
                    address, json=content["example"]
                )
                assert all(one.end_to_come == one.ends_at for one in Workspace.objects.all())
            tried += 1
            if answer.status_code >= 300 and answer.status_code != AT_BEST.get(path.split("/")[-2]):
                refused[method, path] = answer.text
    assert tried > 20 and not refused
