"""Pools and servers for tests."""

import itertools
import uuid

from addons.pools.models import Server
from addons.pools.services import claims, pools
from core.actor import SHELL

_ports = itertools.count(30000)


def template(**container):
    ports = [{"name": "ssh", "containerPort": 22}]
    return {"spec": {"containers": [{"name": "main", "image": "example.org/shell:1", "ports": ports, **container}]}}


def make_pool(workspace, name="shell", **fields):
    fields = {"standingBy": 2, "max": 4, "template": template(), **fields}
    return pools.create(actor=SHELL, workspace=workspace, name=name, fields=fields)


def make_server(pool, **columns):
    """The row that a reconcile leaves for a ready server. For pages and rules, where there is no cluster."""
    port = next(_ports)
    defaults = {
        "name": f"{pool.name}-{port}",
        "uid": str(uuid.uuid4()),
        "state": "StandingBy",
        "ready": True,
        "size": pool.plan.size.spec(),
        "revision": pool.plan.revision,
        "address": "192.0.2.7",
        "ssh_user": pool.plan.ssh_user,
        "port_pairs": f"22:{port}",
        "ports": [{"name": "ssh", "protocol": "TCP", "port": port}],
    }
    return Server.objects.create(pool=pool, **defaults | columns)


def make_claim(pool, account, **columns):
    return claims.record_claim(pool, make_server(pool, **columns), account.tenant, str(uuid.uuid4()), "", [])
