from django.urls import path

from tenants.enrolment.api import members, workspaces

urlpatterns = [
    path("workspaces/", workspaces.WorkspaceList.as_view(), name="workspaces"),
    path("workspaces/<name>/", workspaces.WorkspaceDetail.as_view(), name="workspace"),
    path("workspaces/<name>/restore/", workspaces.Restore.as_view(), name="workspace-restore"),
    path("workspaces/<name>/purge/", workspaces.Purge.as_view(), name="workspace-purge"),
    path("workspaces/<name>/resync/", workspaces.Resync.as_view(), name="workspace-resync"),
    path("workspaces/<name>/join/", members.Join.as_view(), name="join"),
    path("workspaces/<name>/leave/", members.Leave.as_view(), name="leave"),
    path("workspaces/<name>/members/", members.MemberList.as_view(), name="members"),
    path("workspaces/<name>/members/<tenant>/", members.MemberDetail.as_view(), name="member"),
]
