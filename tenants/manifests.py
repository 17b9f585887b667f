"""Pure builders for a tenant's CR and for all that is made for a tenant. They take a tenant fetched `with_details`."""

import re

from django.conf import settings

from core import names, quota
from core.kube import crownlabs, kinds, manifests, metadata
from core.kube.kinds import Kind, Object
from core.kube.manifests import ManifestBuilder
from core.sync.models import ManagedNamespace
from core.sync.namespaces import DesiredState, NamespacePlan, deletion_annotations, name_annotations
from core.text import timestamp
from tenants import crd_versions, exams, withheld_keys
from tenants.enrolment import assistants, blocks
from tenants.enrolment.entitlements import Entitlements
from tenants.models import Tenant
from tenants.quota import Breakdown

TENANT = Kind("Tenant", "crownlabs.polito.it/v1alpha2", "tenants")
INSTANCES_ROLE = crownlabs.MANAGE_INSTANCES
NO_EMAIL = "nobody@unknown.invalid"  # the CRD demands an address, and some accounts have none
# The Latin letters that Unicode does not split into a letter and an accent.
_UNACCENTED = str.maketrans("ØøŁłĐđÐðı", "OoLlDdDdi") | str.maketrans(
    {"ß": "ss", "Æ": "Ae", "æ": "ae", "Œ": "Oe", "œ": "oe", "Þ": "Th", "þ": "th"}
)


def _name_label(name: str) -> str:
    """A name without a single Latin letter is given as code points."""
    latin = re.sub(r"[^-A-Za-z0-9_]", "", names.to_ascii(name.translate(_UNACCENTED)).replace(" ", "_")).strip("-_")
    label = latin or "".join(f"u{ord(letter):x}" for letter in name if letter.isalpha())
    return label[: names.MAX_LABEL].strip("-_")


def _labels(tenant: Tenant) -> dict[str, str]:
    """CrownLabs grants access by the role labels, so a suspended tenant has none."""
    entries = Entitlements.of(tenant).valid if tenant.active else {}
    room = names.MAX_LABEL - len("workspace-")
    return {
        **metadata.selector(),
        metadata.FIRST_NAME: _name_label(tenant.first_name),
        metadata.LAST_NAME: _name_label(tenant.last_name),
        **{metadata.WORKSPACE_ROLE + names.fit(name, room): role for name, role in entries.items()},
        **({} if entries.keys() - set(settings.PORTAL_BASE_WORKSPACES) else {metadata.NO_WORKSPACES: "true"}),
    }


def identity(tenant: Tenant) -> dict[str, str | None]:
    return {
        **name_annotations(tenant),
        metadata.USERNAME: tenant.username,
        metadata.SUB: tenant.sub,
        metadata.ACCOUNT: tenant.origin,
        metadata.SUSPENDED_AT: timestamp(tenant.suspended_at),
    }


def custom_resource(tenant: Tenant, live: Object | None = None) -> Object:
    annotations = {
        **identity(tenant),
        **exams.annotations(tenant),
        metadata.SUSPENDED_FOR: tenant.suspended_for,
        metadata.BLOCKED_FROM: blocks.annotation(tenant, live),
        metadata.ASSISTANT_IN: assistants.annotation(tenant),
        metadata.LAPSED_AT: timestamp(tenant.lapsed_at),
        metadata.WITHHELD_KEYS: withheld_keys.annotation(tenant),
        metadata.QUOTA_EXPIRES_AT: timestamp(tenant.quota_expires_at),
        metadata.TOKEN_ACCOUNT: tenant.token_account,
        metadata.ACCESS_NAME: tenant.access_name,
        metadata.QUOTA: crd_versions.override_annotation(tenant, live),
    }
    entries = {entry["name"]: entry for entry in (live or {}).get("spec", {}).get("workspaces") or []}
    spec = {
        "firstName": tenant.first_name,
        "lastName": tenant.last_name,
        "email": tenant.email or NO_EMAIL,
        "createSandbox": tenant.create_sandbox,
        "publicKeys": withheld_keys.in_spec(tenant),
        "workspaces": [
            {**entries.get(name, {}), "name": name, "role": role}
            for name, role in Entitlements.of(tenant).roles.items()
        ],
        "lastLogin": timestamp(tenant.last_login),
        "quota": quota.for_cluster(tenant.quota) if tenant.quota else None,
        "personalWorkspace": tenant.extra_quota,
    }
    return TENANT.new(
        tenant.name,
        labels=_labels(tenant),
        annotations={key: value for key, value in annotations.items() if value},
        spec={key: value for key, value in spec.items() if value is not None},
    )


def _builder(tenant: Tenant) -> ManifestBuilder:
    return ManifestBuilder(tenant.owner, metadata.selector())


def _namespace_builder(tenant: Tenant, record: ManagedNamespace, labels: dict[str, str]) -> ManifestBuilder:
    permissions = Entitlements.of(tenant).permissions
    return ManifestBuilder(tenant.owner, labels, permissions, record.enforced, gpus_return_at=record.gpus_return_at)


def _user(tenant: Tenant) -> list[Object]:
    """Nobody, while anyone could choose this username: the cluster would not ask us before it let them in."""
    return [] if tenant.needs_proof and not tenant.sub else [manifests.user(tenant.username)]


def subjects(tenant: Tenant) -> list[Object]:
    """Users, not groups, so that deleting a binding acts at once. Cluster tokens reach the same namespaces."""
    return [*_user(tenant), *_as_subjects(token_accounts(tenant))]


def _as_subjects(accounts: list[Object]) -> list[Object]:
    return [manifests.service_account(kinds.name_of(item), kinds.namespace_of(item)) for item in accounts]


def token_accounts(tenant: Tenant) -> list[Object]:
    if not tenant.token_account or not tenant.active:
        return []
    return [_builder(tenant).new(kinds.SERVICE_ACCOUNT, tenant.token_account, settings.PORTAL_TOKEN_NAMESPACE)]


def share_accounts(tenant: Tenant) -> list[Object]:
    """One for each workspace whose staff the tenant lets in just now. Only the portal gets their tokens."""
    return [
        _builder(tenant).new(kinds.SERVICE_ACCOUNT, share.account, settings.PORTAL_TOKEN_NAMESPACE)
        for share in tenant.current_shares
        if tenant.active
    ]


def personal_plan(tenant: Tenant, *, storage_by_grant: bool = False) -> NamespacePlan:
    """With `storage_by_grant` there is no storage but what the quota or the site's own limits name."""
    if tenant.purging:
        want = DesiredState.GONE
    elif not tenant.active or tenant.in_exam:
        want = DesiredState.FROZEN
    else:
        want = DesiredState.IDLE if tenant.idle else DesiredState.OPEN
    builder, name = _namespace_builder(tenant, tenant.personal, metadata.selector()), tenant.personal.name
    granted = Breakdown.of(tenant).granted
    closed = {quota.STORAGE: settings.PORTAL_NAMESPACE_LIMITS.get(quota.STORAGE, "0")} if storage_by_grant else {}
    instances = max(granted.instances - tenant.servers_held, 0)
    compute = {**closed, **granted.hard(), manifests.INSTANCES: str(instances)}
    if crownlabs.has_mirrors() and (settings.PORTAL_NAMESPACE_LIMITS | compute).get(quota.STORAGE) == "0":
        compute[quota.STORAGE] = crownlabs.MIRROR_SIZE  # or no instance that mounts the drive could start
    labels = {metadata.TYPE: "tenant", metadata.NAME: names.fit(tenant.name), metadata.REPLICATION: "true"}
    roles = {INSTANCES_ROLE: INSTANCES_ROLE}
    if not settings.PORTAL_CROWNLABS:
        roles["tenant-editor"] = settings.PORTAL_TENANT_ROLE
    elif tenant.extra_quota:
        roles[crownlabs.MANAGE_TEMPLATES] = crownlabs.MANAGE_TEMPLATES
    guests = {"tenant-editor": _as_subjects(share_accounts(tenant))}
    return NamespacePlan.build(
        want,
        builder,
        "tenant",
        builder.namespace(
            name, settings.PORTAL_NAMESPACE_LABELS | labels, identity(tenant) | deletion_annotations(tenant)
        ),
        compute,
        [builder.binding(key, name, role, subjects(tenant) + guests.get(key, [])) for key, role in roles.items()],
    )


def sandbox_plan(tenant: Tenant) -> NamespacePlan:
    if tenant.purging or (tenant.sandbox.purging and not tenant.create_sandbox):
        want = DesiredState.GONE
    else:
        is_open = tenant.active and tenant.create_sandbox and not tenant.in_exam
        want = DesiredState.OPEN if is_open else DesiredState.FROZEN
    # No selector label here: CrownLabs runs instances in the namespaces that carry it.
    labels, name = {metadata.TYPE: "sandbox", metadata.TENANT: names.fit(tenant.name)}, tenant.sandbox.name
    builder = _namespace_builder(tenant, tenant.sandbox, labels)
    dates = (
        deletion_annotations(tenant)
        if tenant.deleted_at
        else {metadata.PURGE_AFTER: timestamp(tenant.sandbox.purge_after)}
    )
    role = crownlabs.SANDBOX if settings.PORTAL_CROWNLABS else settings.PORTAL_TENANT_ROLE
    guests = _as_subjects(share_accounts(tenant)) if settings.PORTAL_CROWNLABS else []
    return NamespacePlan.build(
        want,
        builder,
        "sandbox",
        builder.namespace(name, {}, identity(tenant) | dates),
        settings.PORTAL_SANDBOX_QUOTA,
        [builder.binding("sandbox-editor", name, role, subjects(tenant) + guests)],
    )


def usual_access_name(tenant: Tenant) -> str:
    return crownlabs.OWN_TENANT + names.fit(tenant.name, 200)


def self_access(tenant: Tenant) -> list[Object]:
    """The right to read one's own Tenant. Only CrownLabs' frontend needs to write it."""
    builder, name = _builder(tenant), tenant.access_name or usual_access_name(tenant)
    rule = {
        "apiGroups": ["crownlabs.polito.it"],
        "resources": ["tenants"],
        "resourceNames": [tenant.name],
        "verbs": ["get", "list", "watch", *(["patch", "update"] if settings.PORTAL_CROWNLABS else [])],
    }
    return [
        builder.new(kinds.CLUSTER_ROLE, name, rules=[rule]),
        builder.new(
            kinds.CLUSTER_ROLE_BINDING,
            name,
            roleRef=manifests.role_ref(name),
            subjects=_user(tenant),
        ),
    ]


def manager_bindings(tenant: Tenant) -> list[Object]:
    """One in each managed workspace's namespace, once the workspace's own reconcile has made that."""
    if settings.PORTAL_CROWNLABS:
        return []  # the workspace binds its managers' group
    name = f"manager-{names.fit(tenant.name, 200)}"
    return [
        _builder(tenant).binding(name, workspace.namespace.name, settings.PORTAL_MANAGER_ROLE, _user(tenant))
        for workspace in Entitlements.of(tenant).managed
        if tenant.active and not tenant.in_exam and workspace.namespace.usable
    ]


def everything(tenant: Tenant) -> list[Object]:
    """All that should be in the cluster for this tenant, to show to an operator."""
    plans = zip(tenant.namespaces, (personal_plan(tenant), sandbox_plan(tenant)), strict=True)
    return [
        *([] if tenant.deleted_at else [custom_resource(tenant)]),
        *(item for record, plan in plans if plan.want is DesiredState.OPEN or record.uid for item in plan.objects),
        *(self_access(tenant) if tenant.active and settings.PORTAL_SELF_ACCESS else []),
        *manager_bindings(tenant),
        *token_accounts(tenant),
        *share_accounts(tenant),
    ]
