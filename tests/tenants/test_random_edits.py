"""Random edits from both sides, with passes and dying workers in between, always end in agreement."""

import contextlib
from unittest import mock

from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from core.actor import SHELL
from core.kube.client import Client
from core.sync import engine, lifecycle
from tenants import services, specs
from tenants.manifests import TENANT
from tenants.models import Tenant
from tests.factories import fresh, make_key, make_tenant, make_workspace, quota, unique
from tests.tenants.test_recovery import Killed

KEYS = [make_key() for _ in range(3)]
sides = st.sampled_from(["portal", "cluster"])


def flatten(spec):
    """One value for each thing that can be edited apart."""
    return {
        "lastName": spec["lastName"],
        "cpu": str(spec["quota"]["cpu"]) if spec.get("quota") else None,
        **dict.fromkeys(spec["publicKeys"], True),
        **{entry["name"]: entry["role"] for entry in spec["workspaces"]},
    }


class Edits(RuleBasedStateMachine):
    """`written` has what each thing may end as: the last value written, or either side's where both wrote."""

    def __init__(self, lab, courses):
        super().__init__()
        self.lab, self.courses = lab, courses
        self.savepoint = transaction.savepoint()
        self.tenant = make_tenant(unique("random"))
        lab.settle()
        self.agreed, self.written = flatten(self.spec("cluster")), {}

    def spec(self, side):
        if side == "cluster":
            return self.lab.tenant(self.tenant.name)["spec"]
        spec = specs.of(fresh(self.tenant))
        return spec | {"workspaces": [{"name": name, "role": role} for name, role in spec["workspaces"].items()]}

    def write(self, side, thing, value, **changes):
        if flatten(self.spec(side)).get(thing) == value:
            return
        self.written.setdefault(thing, {})[side] = value
        if side == "cluster":
            self.lab.edit(self.tenant.name, **changes)
        else:
            services.update(actor=SHELL, tenant=self.tenant, changes=changes)

    @rule(side=sides, key=st.sampled_from(KEYS))
    def toggle_key(self, side, key):
        present = self.spec(side)["publicKeys"]
        self.write(side, key, None if key in present else True, publicKeys=sorted(set(present) ^ {key}))

    @rule(side=sides, index=st.integers(0, 1), role=st.sampled_from(["user", "manager", None]))
    def set_role(self, side, index, role):
        name = self.courses[index]
        others = [entry for entry in self.spec(side)["workspaces"] if entry["name"] != name]
        self.write(side, name, role, workspaces=others + [{"name": name, "role": role}] * bool(role))

    @rule(side=sides, cpu=st.sampled_from(["1", "7", None]))
    def override(self, side, cpu):
        self.write(side, "cpu", cpu, quota=cpu and quota(cpu))

    @rule(side=sides, name=st.sampled_from(["Rossi", "Müller", "Person"]))
    def rename(self, side, name):
        self.write(side, "lastName", name, lastName=name)

    @rule(written=st.booleans())
    def die_while_writing(self, written):
        def dying(*arguments, patch=Client.patch):
            if written:
                patch(*arguments)
            raise Killed

        lifecycle.resync(actor=SHELL, row=self.tenant)
        with mock.patch.object(Client, "patch", dying), contextlib.suppress(Killed):
            engine.reconcile("tenant", self.tenant.pk)
        Tenant.objects.update(lease_until=None)

    @rule()
    def converge(self):
        lifecycle.resync(actor=SHELL, row=self.tenant)
        self.lab.settle()
        portal, cluster = (flatten(self.spec(side)) for side in ("portal", "cluster"))
        assert portal == cluster
        for thing in {*self.agreed, *self.written, *portal}:
            assert portal.get(thing) in self.written.get(thing, {"nobody": self.agreed.get(thing)}).values(), thing
        enrolled = len(portal.keys() & set(self.courses))
        assert self.lab.granted(self.tenant)[0] == (portal["cpu"] or str(2 * enrolled))
        self.agreed, self.written = portal, {}

    def teardown(self):
        try:
            self.converge()
            assert not [line for line in self.lab.plan() if not line.startswith("report")]
        finally:
            self.lab.cluster.delete(TENANT.path(self.tenant.name))
            transaction.savepoint_rollback(self.savepoint)


def test_random_edits_from_both_sides_converge(lab):
    courses = [make_workspace(unique("course")).name for _ in range(2)]
    options = settings(
        derandomize=True,
        max_examples=5,
        stateful_step_count=30,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Edits(lab, courses), settings=options)
