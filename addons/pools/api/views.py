from typing import Any

from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from addons.pools import access, status
from addons.pools.api import serializers as shapes
from addons.pools.models import Pool
from addons.pools.services import budgets, claims, pools
from core.api.errors import error
from core.api.fields import QuotaSerializer
from core.api.paging import ListQuery
from core.api.views import ApiView, operation
from core.errors import Refused
from core.querysets import first_or_404
from tenants.enrolment import access as enrolment
from workspaces.models import Workspace


class PoolsView(ApiView):
    section = "pools"

    def workspace(self, name: str) -> Workspace:
        visible = enrolment.visible_workspaces(self.actor)
        return first_or_404(visible.filter(name=name), _("There is no such workspace."))

    def handle_exception(self, exception: Exception) -> Response:
        if isinstance(exception, claims.Empty):
            return error(429, exception, Retry_After="5")
        return super().handle_exception(exception)


class AllPools(PoolsView):
    @operation("listPools", "List pools", query=shapes.PoolQuery, answer=shapes.PoolSerializer)
    def get(self, request: Request) -> Response:
        """An admin sees all, and anyone else those of their workspaces."""
        return self.page(status.with_servers(access.visible_pools(self.actor)))


class PoolList(PoolsView):
    @operation("listWorkspacePools", "List a workspace's pools", query=ListQuery, answer=shapes.PoolSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.page(status.with_servers(access.visible_pools(self.actor).filter(workspace=self.workspace(name))))

    @operation("createPool", "Create a pool", body=shapes.PoolSerializer, answer=shapes.PoolSerializer, status=201)
    def post(self, request: Request, name: str) -> Response:
        workspace, fields = self.workspace(name), self.body()
        pool = pools.create(actor=self.actor, workspace=workspace, name=fields.pop("name"), fields=fields)
        return self.located(self.answer(Pool.objects.get(pk=pool.pk), 201), f"{pool.name}/")


class PoolDetail(PoolsView):
    @operation("getPool", "Read a pool", answer=shapes.PoolSerializer)
    def get(self, request: Request, name: str, pool: str) -> Response:
        return self.answer(access.visible_pool(self.actor, name, pool))

    @operation("updatePool", "Change a pool", body=shapes.PoolSerializer, answer=shapes.PoolSerializer)
    def patch(self, request: Request, name: str, pool: str) -> Response:
        """Each field that is given is replaced whole, `template` too."""
        pools.update(actor=self.actor, pool=access.visible_pool(self.actor, name, pool), changes=self.body())
        return self.answer(access.visible_pool(self.actor, name, pool))

    @operation("deletePool", "Delete a pool")
    def delete(self, request: Request, name: str, pool: str) -> Response:
        """Its servers go with it, the claimed ones too."""
        pools.delete(actor=self.actor, pool=access.visible_pool(self.actor, name, pool))
        return Response(status=204)


class Reset(PoolsView):
    @operation("resetPool", "Reset a pool", answer=shapes.PoolSerializer)
    def post(self, request: Request, name: str, pool: str) -> Response:
        """Forgets its crashes, and replaces the unclaimed servers that run an earlier template."""
        pools.reset(actor=self.actor, pool=access.visible_pool(self.actor, name, pool))
        return self.answer(access.visible_pool(self.actor, name, pool))


class ServerList(PoolsView):
    @operation("listServers", "List a pool's servers", query=ListQuery, answer=shapes.ServerSerializer)
    def get(self, request: Request, name: str, pool: str) -> Response:
        """For managers."""
        enrolment.workspace_to_manage(self.actor, name)
        servers = access.visible_pool(self.actor, name, pool).servers
        return self.page(servers.filter(retired=False).select_related("claim"))


class NewClaim(PoolsView):
    @operation(
        "claimServer", "Claim a server", body=shapes.NewClaimSerializer, answer=shapes.ClaimSerializer, status=201
    )
    def post(self, request: Request, name: str, pool: str) -> Response:
        """Asking again gives the same claim. 429 when no server is free, and 403 when `instances` is used up."""
        found, body = access.visible_pool(self.actor, name, pool), self.body()
        wish = {"tenant": body.get("tenant"), "session_id": body.get("sessionID"), "wait": body.get("wait", True)}
        claim = claims.claim(actor=self.actor, pool=found, **wish)
        return self.answer(claim, 201)


class ClaimList(PoolsView):
    @operation("listClaims", "List claims", query=shapes.ClaimQuery, answer=shapes.ClaimSerializer)
    def get(self, request: Request) -> Response:
        """One's own, and those in workspaces that one manages. They are kept for 30 days after their end."""
        return self.page(access.visible_claims(self.actor))


class ClaimDetail(PoolsView):
    @operation("getClaim", "Read a claim", answer=shapes.ClaimSerializer)
    def get(self, request: Request, id: int) -> Response:
        return self.answer(access.visible_claim(self.actor, id))

    @operation("releaseClaim", "Release a server")
    def delete(self, request: Request, id: int) -> Response:
        """The server is deleted, with all that is on it."""
        claims.release(actor=self.actor, claim=access.visible_claim(self.actor, id))
        return Response(status=204)


class BudgetDetail(PoolsView):
    def shown(self, workspace: Workspace) -> Response:
        own = budgets.own(workspace)
        used = budgets.used(workspace).spec()
        return self.answer({"budget": own or budgets.default().spec(), "default": not own, "used": used})

    @operation("getPoolBudget", "Read a workspace's budget for pools", answer=shapes.PoolBudgetSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.shown(enrolment.workspace_to_manage(self.actor, name))

    @operation("setPoolBudget", "Set that budget", body=QuotaSerializer, answer=shapes.PoolBudgetSerializer)
    def put(self, request: Request, name: str) -> Response:
        """For admins. Below what is in use, unclaimed servers go and claimed ones stay."""
        workspace = enrolment.workspace_to_manage(self.actor, name)
        budgets.change(actor=self.actor, workspace=workspace, quota=self.body())
        return self.shown(workspace)

    @operation("clearPoolBudget", "Go back to the default budget")
    def delete(self, request: Request, name: str) -> Response:
        budgets.change(actor=self.actor, workspace=enrolment.workspace_to_manage(self.actor, name), quota=None)
        return Response(status=204)


def allocation(suffix: str) -> type[PoolsView]:
    """Thundernetes' route has no final slash and all of ours have one, so it is served under both."""
    declared: dict[str, Any] = {"body": shapes.AllocateSerializer, "answer": shapes.AllocationSerializer}

    class Allocate(PoolsView):
        def allocate(self) -> Response:
            body = self.read(shapes.AllocateSerializer, self.request.data)
            claim = claims.allocate(
                actor=self.actor,
                build_id=body["buildID"],
                session_id=body["sessionID"],
                cookie=body.get("sessionCookie") or "",
                players=body.get("initialPlayers") or (),
            )
            return self.answer(claim)

        @operation(f"allocate{suffix}", "Claim a server, as from Thundernetes", **declared)
        def post(self, request: Request) -> Response:
            """404 for an unknown `buildID`, and 429 when no server is free."""
            return self.allocate()

        @operation(f"allocateByPatch{suffix}", "The same as POST", **declared)
        def patch(self, request: Request) -> Response:
            return self.allocate()

        def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
            raise Refused("", _("Only POST and PATCH are accepted."))

    return Allocate
