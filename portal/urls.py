from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path

from portal import addons, errors, health, metrics
from portal.privacy import views as privacy

handler400, handler500 = errors.bad_request, errors.server_error

urlpatterns: list[URLPattern | URLResolver] = [
    path("healthz", health.alive, name="healthz"),
    path("readyz", health.ready, name="readyz"),
    path("", include("portal.tokens.urls")),
    path("api/", include("portal.api.urls")),
    path("", include("portal.signin.urls")),
    path("", include("portal.helpdesk.urls")),
    path("admin/", admin.site.urls),
    path("", include("tenants.streams.urls")),
    path("", include("tenants.urls")),
    path("", include("teaching.terms.urls")),
    path("", include("teaching.requests.urls")),
    path("", include("teaching.assignments.urls")),
    path("", include("teaching.usage.urls")),
    path("", include("teaching.urls")),
    *addons.routes("", "urls"),
    path("activity/data/", privacy.my_data, name="my-data"),
    path("metrics", metrics.scrape, name="metrics"),
]
