from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path

from portal import addons, health, metrics
from portal.privacy import pages as privacy

urlpatterns: list[URLPattern | URLResolver] = [
    path("healthz", health.alive, name="healthz"),
    path("readyz", health.ready, name="readyz"),
    path("", include("portal.tokens.pages")),
    path("api/", include("portal.api.urls")),
    path("", include("portal.signin.urls")),
    path("admin/", admin.site.urls),
    path("", include("tenants.pages.urls")),
    path("", include("tenants.enrolment.pages.urls")),
    path("", include("tenants.enrolment.term.urls")),
    path("", include("tenants.requests.urls")),
    path("", include("tenants.enrolment.teaching.urls")),
    *addons.routes("", "urls"),
    path("activity/data/", privacy.my_data, name="my-data"),
    path("metrics", metrics.scrape, name="metrics"),
]
