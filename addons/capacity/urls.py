from django.urls import path

from addons.capacity.views import cloud, planning
from addons.capacity.views.cloud import BATCH, POOLS

urlpatterns = [
    path("capacity/", planning.overview, name="capacity"),
    path("capacity/fit/", planning.fit, name="capacity-fit"),
    path("capacity/plan/", planning.plan, name="capacity-plan"),
    path("capacity/node-pools/<name>/recommendation/", planning.recommendation, name="node-pool-recommendation"),
]
for _prefix, _section in (("capacity/node-pools/", POOLS), ("capacity/batch/", BATCH)):
    _route, _given = _section.model.route, {"section": _section}
    urlpatterns += [
        path(_prefix, cloud.listing, _given, name=f"{_route}-list"),
        path(f"{_prefix}_new/", cloud.edit, _given, name=f"{_route}-new"),  # no object's name has an underscore
        path(f"{_prefix}<name>/", cloud.detail, _given, name=_route),
        path(f"{_prefix}<name>/edit/", cloud.edit, _given, name=f"{_route}-edit"),
    ]
