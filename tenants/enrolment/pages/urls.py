from django.urls import path, re_path

from tenants.enrolment.pages import workspaces

_ONE = r"^workspaces/(?P<name>[a-z0-9.-]+)/"

urlpatterns = [
    path("workspaces/", workspaces.workspaces, name="workspaces"),
    re_path(rf"{_ONE}$", workspaces.workspace, name="workspace"),
    re_path(rf"{_ONE}join/$", workspaces.join, name="join-workspace"),
    re_path(rf"{_ONE}leave/$", workspaces.leave, name="leave-workspace"),
]
