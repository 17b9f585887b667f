from django.urls import path, re_path

from tenants.workloads import inventory, services
from tenants.workloads.views import changes, lists, shares

_SPACE = r"^workloads/(?P<namespace>[a-z0-9-]{1,63})/"
_NAME = r"[a-z0-9][a-z0-9.-]{0,252}"
_OBJECT = rf"{_SPACE}(?P<plural>{'|'.join(inventory.BY_PLURAL)})/(?P<name>{_NAME})/"

urlpatterns = [
    path("workloads/", lists.my_workloads, name="my-workloads"),
    path("workloads/sharing/", shares.share, name="sharing"),  # a namespace's name has a dash
    path("workloads/sharing/help-desk/", shares.share_with_help_desk, name="share-with-help-desk"),
    path("workloads/sharing/end/", shares.end, name="end-share"),
    re_path(rf"{_SPACE}$", lists.workloads, name="workloads"),
    re_path(rf"{_SPACE}list/$", lists.listing, name="workload-list"),
    re_path(rf"{_SPACE}stuck/$", lists.stuck, name="stuck-pods"),
    re_path(rf"{_SPACE}apply/$", changes.apply, name="apply-yaml"),
    re_path(rf"{_SPACE}pods/(?P<pod>{_NAME})/log/$", lists.log, name="pod-log"),
    re_path(rf"{_OBJECT}delete/$", changes.delete, name="delete-workload"),
    re_path(rf"{_OBJECT}(?P<action>{'|'.join(services.ACTIONS)})/$", changes.act, name="change-workload"),
]
