from django.urls import include, path

from teaching.rosters import views
from teaching.views import join_links, member_changes, members, readiness, settings

_tabs = [
    path("members/", members.members, name="members"),
    path("members/invited/", members.invited, name="invited"),
    path("members/blocked/", members.blocked, name="blocked"),
    path("members/export.<slug:extension>", members.export, name="export-members"),
    path("members/add/", member_changes.add, name="add-members"),
    path("members/change/", member_changes.change, name="change-members"),
    path("members/invited/withdraw/", member_changes.withdraw, name="withdraw-invitations"),
    path("members/blocked/lift/", member_changes.unblock, name="lift-block"),
    path("import/", views.upload, name="roster"),
    path("import/progress/", views.progress, name="roster-progress"),
    path("import/<uuid:key>/", views.preview, name="roster-preview"),
    path("import/<uuid:key>/columns/", views.pick_columns, name="roster-columns"),
    path("ready/", readiness.board, name="board"),
    path("ready/remind/", readiness.remind, name="remind"),
    path("ready/prepare/", readiness.prepare, name="prepare"),
    path("settings/", settings.settings, name="workspace-settings"),
    path("settings/link/", settings.change_link, name="change-join-link"),
]

urlpatterns = [
    path("workspaces/<str:name>/", include(_tabs)),
    path("join/<str:secret>/", join_links.join, name="join-link"),
]
