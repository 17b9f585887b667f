from django.urls import path

from teaching.api import invitations, join_links, members, readiness, workspaces
from teaching.rosters import api

urlpatterns = [
    path("workspaces/", workspaces.WorkspaceList.as_view(), name="workspaces"),
    path("workspaces/<name>/", workspaces.WorkspaceDetail.as_view(), name="workspace"),
    path("workspaces/<name>/restore/", workspaces.WorkspaceRestore.as_view(), name="workspace-restore"),
    path("workspaces/<name>/purge/", workspaces.WorkspacePurge.as_view(), name="workspace-purge"),
    path("workspaces/<name>/resync/", workspaces.WorkspaceResync.as_view(), name="workspace-resync"),
    path("workspaces/<name>/join/", members.Join.as_view(), name="join"),
    path("join/", join_links.JoinByLink.as_view(), name="join-by-link"),
    path("workspaces/<name>/leave/", members.Leave.as_view(), name="leave"),
    path("workspaces/<name>/members/", members.MemberList.as_view(), name="members"),
    path("workspaces/<name>/members/<tenant>/", members.MemberDetail.as_view(), name="member"),
    path("workspaces/<name>/member-changes/", members.MemberChanges.as_view(), name="member-changes"),
    path("workspaces/<name>/invitations/", invitations.InvitationList.as_view(), name="invitations"),
    path("workspaces/<name>/invitations/<int:id>/", invitations.InvitationDetail.as_view(), name="invitation"),
    path("workspaces/<name>/blocks/", members.BlockList.as_view(), name="blocks"),
    path("workspaces/<name>/blocks/<tenant>/", members.BlockDetail.as_view(), name="block"),
    path("workspaces/<name>/join-link/", join_links.JoinLinkDetail.as_view(), name="join-link"),
    path("workspaces/<name>/roster/", api.RosterView.as_view(), name="roster"),
    path("workspaces/<name>/readiness/", readiness.Readiness.as_view(), name="readiness"),
    path("workspaces/<name>/remind/", readiness.Remind.as_view(), name="remind"),
    path("workspaces/<name>/prepare/", readiness.Prepare.as_view(), name="prepare"),
]
