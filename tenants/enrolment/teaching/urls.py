from django.urls import include, path

from tenants.enrolment.teaching import board, changes, importing, joining, lists, preferences

_tabs = [
    path("members/", lists.members, name="members"),
    path("members/invited/", lists.invited, name="invited"),
    path("members/blocked/", lists.blocked, name="blocked"),
    path("members/export.<slug:extension>", lists.export, name="export-members"),
    path("members/add/", changes.add, name="add-members"),
    path("members/change/", changes.change, name="change-members"),
    path("members/invited/withdraw/", changes.withdraw, name="withdraw-invitations"),
    path("members/blocked/lift/", changes.unblock, name="lift-block"),
    path("import/", importing.upload, name="roster"),
    path("import/progress/", importing.progress, name="roster-progress"),
    path("import/<uuid:key>/", importing.preview, name="roster-preview"),
    path("import/<uuid:key>/columns/", importing.pick_columns, name="roster-columns"),
    path("ready/", board.board, name="board"),
    path("ready/remind/", board.remind, name="remind"),
    path("ready/prepare/", board.prepare, name="prepare"),
    path("settings/", preferences.settings, name="workspace-settings"),
    path("settings/link/", preferences.change_link, name="change-join-link"),
]

urlpatterns = [
    path("workspaces/<str:name>/", include(_tabs)),
    path("join/<str:secret>/", joining.join, name="join-link"),
]
