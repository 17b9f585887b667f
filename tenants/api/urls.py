from django.urls import path

from tenants.api import bulk, credentials, dashboard, keys, views
from tenants.workloads import api as workloads

urlpatterns = [
    path("me/", views.Me.as_view(), name="me"),
    path("me/activity/", dashboard.Activity.as_view(), name="activity"),
    path("tenants/", views.TenantList.as_view(), name="tenants"),
    path("tenants/<name>/", views.TenantDetail.as_view(), name="tenant"),
    path("tenants/<name>/suspend/", views.Suspend.as_view(), name="tenant-suspend"),
    path("tenants/<name>/resume/", views.Resume.as_view(), name="tenant-resume"),
    path("tenants/<name>/rebind/", views.Rebind.as_view(), name="tenant-rebind"),
    path("tenants/<name>/restore/", views.TenantRestore.as_view(), name="tenant-restore"),
    path("tenants/<name>/purge/", views.TenantPurge.as_view(), name="tenant-purge"),
    path("tenants/<name>/resync/", views.TenantResync.as_view(), name="tenant-resync"),
    path("tenants/<name>/keys/", keys.KeyList.as_view(), name="keys"),
    path("tenants/<name>/keys/<int:id>/", keys.KeyDetail.as_view(), name="key"),
    path("tenants/<name>/kubeconfig/", credentials.Kubeconfig.as_view(), name="kubeconfig"),
    path("tenants/<name>/cluster-tokens/", credentials.ClusterTokens.as_view(), name="cluster-tokens"),
    path("tenants/<name>/authorized-keys/", credentials.TenantAuthorizedKeys.as_view(), name="tenant-authorized-keys"),
    path("authorized-keys/", credentials.AuthorizedKeys.as_view(), name="authorized-keys"),
    path("tenants/<name>/quota/", dashboard.QuotaDetail.as_view(), name="quota"),
    path("tenants/<name>/namespaces/", dashboard.NamespaceList.as_view(), name="namespaces"),
    path("tenants/<name>/workloads/", workloads.WorkloadList.as_view(), name="workloads"),
    path("tenants/<name>/sandbox/", dashboard.SandboxDetail.as_view(), name="sandbox"),
    path("tenants/<name>/sandbox/reset/", dashboard.SandboxReset.as_view(), name="sandbox-reset"),
    path("bulk/tenants/", bulk.BulkTenants.as_view(), name="bulk-tenants"),  # `tenants/bulk/` could be a tenant
]
