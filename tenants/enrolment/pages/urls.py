from django.urls import path

from tenants.enrolment.pages import workspaces

urlpatterns = [
    path("workspaces/", workspaces.workspaces, name="workspaces"),
    path("workspaces/<str:name>/", workspaces.workspace, name="workspace"),
    path("workspaces/<str:name>/join/", workspaces.join, name="join-workspace"),
    path("workspaces/<str:name>/leave/", workspaces.leave, name="leave-workspace"),
]
