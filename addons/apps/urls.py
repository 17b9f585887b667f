from django.urls import include, path

from addons.apps.views import students, teachers

_course = [
    path("", teachers.apps, name="workspace-apps"),
    path("new/", teachers.new, name="new-app"),
    path("<str:app>/edit/", teachers.edit, name="edit-app"),
    path("<str:app>/delete/", teachers.delete, name="delete-app"),
]

urlpatterns = [
    path("apps/", students.apps, name="apps"),
    path("apps/in/<str:namespace>/", students.apps_in, name="apps-in"),
    path("apps/start/<str:name>/<str:app>/", students.start, name="start-app"),
    path("apps/<int:id>/", students.instance, name="app-instance"),
    path("apps/<int:id>/open/", students.open_instance, name="open-app"),
    path("apps/<int:id>/keep/", students.keep_running, name="keep-app"),
    path("apps/<int:id>/stop/", students.stop, name="stop-app"),
    path("workspaces/<str:name>/apps/", include(_course)),
    path("", include("addons.apps.gateway.urls")),
]
