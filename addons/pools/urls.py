from django.urls import include, path

from addons.pools.views import editing, students, teachers

_pools = [
    path("", teachers.pools, name="pools"),
    path("new/form/", editing.new, name="new-pool"),
    path("new/yaml/", editing.new_from_yaml, name="new-pool-yaml"),
    path("<str:pool>/", teachers.pool, name="pool"),
    path("<str:pool>/edit/", editing.edit, name="edit-pool"),
    path("<str:pool>/edit/yaml/", editing.edit_yaml, name="edit-pool-yaml"),
    path("<str:pool>/warm-up/", editing.warm_up, name="pool-warm-up"),
    path("<str:pool>/warm-up/cancel/", teachers.cancel_warm_up, name="cancel-warm-up"),
    path("<str:pool>/reset/", teachers.reset, name="reset-pool"),
    path("<str:pool>/delete/", teachers.delete, name="delete-pool"),
]

urlpatterns = [
    path("servers/", students.servers, name="lab-servers"),
    path("servers/start/<str:name>/<str:pool>/", students.start, name="start-server"),
    path("servers/<int:id>/release/", students.release, name="release-server"),
    path("workspaces/<str:name>/pools/", include(_pools)),
]
