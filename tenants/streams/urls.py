from django.urls import path, re_path

from tenants.streams import views

_NAME = r"[a-z0-9][a-z0-9.-]{0,252}"
_NAMESPACE = r"^workloads/(?P<namespace>[a-z0-9-]{1,63})/"
_POD = rf"{_NAMESPACE}pods/(?P<pod>{_NAME})/"

urlpatterns = [
    re_path(rf"{_POD}terminal/$", views.terminal, name="terminal"),
    re_path(rf"{_POD}log/follow/$", views.follow_log, name="follow-log"),
    re_path(rf"{_POD}log/download/$", views.download_log, name="download-log"),
    re_path(rf"{_NAMESPACE}volumes/(?P<claim>{_NAME})/download/$", views.download_volume, name="download-volume"),
    path("downloads/failed/", views.download_failed, name="download-failed"),
    path("streams/<slug:route>", views.misrouted, name="streams-misrouted"),
]
