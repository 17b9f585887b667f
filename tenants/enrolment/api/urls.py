from django.urls import path

from tenants.enrolment.api import admission, members, readiness, roster, workspaces

urlpatterns = [
    path("workspaces/", workspaces.WorkspaceList.as_view(), name="workspaces"),
    path("workspaces/<name>/", workspaces.WorkspaceDetail.as_view(), name="workspace"),
    path("workspaces/<name>/restore/", workspaces.Restore.as_view(), name="workspace-restore"),
    path("workspaces/<name>/purge/", workspaces.Purge.as_view(), name="workspace-purge"),
    path("workspaces/<name>/resync/", workspaces.Resync.as_view(), name="workspace-resync"),
    path("workspaces/<name>/join/", members.Join.as_view(), name="join"),
    path("join/", members.JoinByLink.as_view(), name="join-by-link"),
    path("workspaces/<name>/leave/", members.Leave.as_view(), name="leave"),
    path("workspaces/<name>/members/", members.MemberList.as_view(), name="members"),
    path("workspaces/<name>/members/<tenant>/", members.MemberDetail.as_view(), name="member"),
    path("workspaces/<name>/member-changes/", admission.MemberChanges.as_view(), name="member-changes"),
    path("workspaces/<name>/invitations/", admission.InvitationList.as_view(), name="invitations"),
    path("workspaces/<name>/invitations/<int:id>/", admission.InvitationDetail.as_view(), name="invitation"),
    path("workspaces/<name>/blocks/", admission.BlockList.as_view(), name="blocks"),
    path("workspaces/<name>/blocks/<tenant>/", admission.BlockDetail.as_view(), name="block"),
    path("workspaces/<name>/join-link/", admission.JoinLinkDetail.as_view(), name="join-link"),
    path("workspaces/<name>/roster/", roster.Roster.as_view(), name="roster"),
    path("workspaces/<name>/readiness/", readiness.Readiness.as_view(), name="readiness"),
    path("workspaces/<name>/remind/", readiness.Remind.as_view(), name="remind"),
    path("workspaces/<name>/prepare/", readiness.Prepare.as_view(), name="prepare"),
]
