from django.urls import URLPattern, URLResolver, include, path

from teaching.assignments.views import board, collecting, editing, people, starters, students

_team = [
    path("", board.detail, name="assignment-team"),
    path("reset/", starters.reset, name="team-reset"),
    path("run/", board.run, name="team-run"),
    path("delete/", board.delete, name="team-delete"),
    path("restore/", board.restore, name="team-restore"),
]

_assignment: list[URLPattern | URLResolver] = [
    path("", students.detail, name="assignment"),
    path("choose/", students.choose, name="assignment-choose"),
    path("board/", board.overview, name="assignment-board"),
    path("edit/", editing.edit, name="assignment-edit"),
    path("delete/", editing.delete, name="assignment-delete"),
    path("restore/", editing.restore, name="assignment-restore"),
    path("push/", starters.push, name="assignment-push"),
    path("collect/", collecting.overview, name="assignment-collect"),
    path("collect/download/", collecting.download, name="assignment-download"),
    path("people/", people.people, name="assignment-people"),
    path("people/rest/", people.place_rest, name="assignment-place-rest"),
    path("people/roster/", people.from_roster, name="assignment-groups"),
    path("teams/<str:team>/", include(_team)),
]

# No assignment's name has an underscore.
_tab: list[URLPattern | URLResolver] = [
    path("", editing.overview, name="assignments"),
    path("_new/", editing.create, name="assignment-new"),
    path("_fit/", editing.fit, name="assignment-fit"),
    path("_budget/", editing.budget, name="assignment-budget"),
    path("<str:assignment>/", include(_assignment)),
]

urlpatterns = [
    path("assignments/", students.everything, name="my-assignments"),
    path("workspaces/<str:name>/assignments/", include(_tab)),
]
