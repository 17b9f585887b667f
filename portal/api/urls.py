from django.urls import include, path, re_path

from core.api import audit, brake
from portal import addons
from portal.api import views
from portal.privacy import api as privacy
from portal.tokens import api as tokens

app_name = "api"

urlpatterns = [
    path("v1/", include("tenants.api.urls")),
    path("v1/", include("teaching.api.urls")),
    path("v1/", include("teaching.assignments.api.urls")),
    path("v1/", include("teaching.terms.api")),
    path("v1/", include("teaching.requests.api")),
    path("v1/", include("portal.helpdesk.api")),
    path("v1/", include("teaching.usage.api")),
    *addons.routes("v1/", "api.urls"),
    path("v1/tenants/<name>/personal-data/", privacy.PersonalData.as_view(), name="personal-data"),
    path("v1/erasures/", privacy.Erasures.as_view(), name="erasures"),
    path("v1/account/", tokens.AccountDetail.as_view(), name="account"),
    path("v1/tokens/", tokens.TokenList.as_view(), name="tokens"),
    path("v1/tokens/<int:id>/", tokens.TokenDetail.as_view(), name="token"),
    path("v1/audit/", audit.AuditList.as_view(), name="audit"),
    path("v1/holds/", brake.HoldList.as_view(), name="holds"),
    path("v1/holds/<int:id>/release/", brake.HoldRelease.as_view(), name="hold-release"),
    path("v1/schema/", views.schema, name="schema"),
    path("v1/docs/", views.docs, name="docs"),
    path("v1/", views.index, name="index"),
    re_path("", views.NoRoute.as_view(), name="no-route"),  # stays last
]
