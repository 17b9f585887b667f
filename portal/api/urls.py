from django.urls import include, path, re_path

from core.api import oversight
from portal import addons
from portal.api import reference, root
from portal.privacy import api as privacy
from portal.tokens import api as tokens

app_name = "api"

urlpatterns = [
    path("v1/", include("tenants.api.urls")),
    path("v1/", include("tenants.enrolment.api.urls")),
    path("v1/", include("tenants.enrolment.term.api")),
    path("v1/", include("tenants.requests.api.urls")),
    *addons.routes("v1/", "api.urls"),
    path("v1/tenants/<name>/personal-data/", privacy.PersonalData.as_view(), name="personal-data"),
    path("v1/erasures/", privacy.Erasures.as_view(), name="erasures"),
    path("v1/account/", tokens.AccountDetail.as_view(), name="account"),
    path("v1/tokens/", tokens.TokenList.as_view(), name="tokens"),
    path("v1/tokens/<int:id>/", tokens.TokenDetail.as_view(), name="token"),
    path("v1/audit/", oversight.AuditList.as_view(), name="audit"),
    path("v1/holds/", oversight.HoldList.as_view(), name="holds"),
    path("v1/holds/<int:id>/release/", oversight.HoldRelease.as_view(), name="hold-release"),
    path("v1/schema/", reference.schema, name="schema"),
    path("v1/docs/", reference.docs, name="docs"),
    path("v1/", reference.index, name="index"),
    re_path("", root.NoRoute.as_view(), name="no-route"),  # stays last
]
