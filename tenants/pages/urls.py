from django.urls import path

from tenants.pages import activity, connect, dashboard, keys, sandbox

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
    path("activity/", activity.activity, name="activity"),
]
