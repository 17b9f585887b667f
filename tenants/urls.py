from django.urls import include, path, re_path

from tenants.views import activity, connect, dashboard, keys, sandbox, workspaces

_WORKSPACE = r"^workspaces/(?P<name>[a-z0-9.-]+)/"

urlpatterns = [
    path("", dashboard.dashboard, name="dashboard"),
    path("keys/", keys.keys, name="keys"),
    path("keys/<int:number>/remove/", keys.remove_key, name="remove-key"),
    path("connect/", connect.connect, name="connect"),
    path("connect/kubeconfig/", connect.download, {"method": "oidc"}, name="download-kubeconfig"),
    path("connect/token/", connect.download, {"method": "token"}, name="download-token"),
    path("connect/revoke/", connect.revoke, name="revoke-cluster-tokens"),
    path("sandbox/", sandbox.sandbox, name="sandbox"),
    path("sandbox/on/", sandbox.switch_on, name="sandbox-on"),
    path("sandbox/off/", sandbox.switch_off, name="sandbox-off"),
    path("sandbox/reset/", sandbox.reset, name="sandbox-reset"),
    path("", include("tenants.workloads.urls")),
    path("activity/", activity.activity, name="activity"),
    path("workspaces/", workspaces.workspaces, name="workspaces"),
    re_path(rf"{_WORKSPACE}$", workspaces.workspace, name="workspace"),
    re_path(rf"{_WORKSPACE}join/$", workspaces.join, name="join-workspace"),
    re_path(rf"{_WORKSPACE}leave/$", workspaces.leave, name="leave-workspace"),
]
