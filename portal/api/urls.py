from django.urls import include, path, re_path

from portal.api import root

app_name = "api"

urlpatterns = [
    path("v1/", include("tenants.api.urls")),
    path("v1/", include("tenants.enrolment.api.urls")),
    re_path("", root.NoRoute.as_view(), name="no-route"),  # stays last
]
