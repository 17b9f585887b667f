from django.urls import include, path

from teaching.assignments.api import assignments, teams

_assignment = [
    path("", assignments.AssignmentDetail.as_view(), name="assignment"),
    path("restore/", assignments.AssignmentRestore.as_view(), name="assignment-restore"),
    path("groups/", teams.TeamGroups.as_view(), name="assignment-groups"),
    path("place-rest/", teams.TeamPlacing.as_view(), name="assignment-place-rest"),
    path("choice/", teams.TeamChoice.as_view(), name="assignment-choice"),
    path("teams/", teams.TeamList.as_view(), name="teams"),
    path("teams/<team>/", teams.TeamDetail.as_view(), name="team"),
    path("teams/<team>/restore/", teams.TeamRestore.as_view(), name="team-restore"),
    path("teams/<team>/running/", teams.TeamRunning.as_view(), name="team-running"),
]

urlpatterns = [
    path("workspaces/<name>/assignments/", assignments.AssignmentList.as_view(), name="assignments"),
    path("workspaces/<name>/assignments/<assignment>/", include(_assignment)),
    path(
        "workspaces/<name>/assignment-budget/", assignments.AssignmentBudgetDetail.as_view(), name="assignment-budget"
    ),
]
