"""The routes under `help-desk/`. Courses, quota and re-syncs have theirs under `tenants/` and `workspaces/`."""

from django.urls import path
from django.utils.translation import gettext as _
from rest_framework.fields import ListField
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Flag, Shape, Text, Time, Whole
from core.api.paging import page_of
from core.api.views import ApiView, operation
from core.errors import NotFound
from core.word_search import MAX_LENGTH
from portal.helpdesk import findings, invitations, services


class DeskQuery(Shape):
    search = Text(default="", max_length=MAX_LENGTH, help_text="A name, username, e-mail address or reference.")


class DeskPersonSerializer(Shape):
    reference = Text()
    tenant = Text(source="tenant.name", allow_null=True, help_text="Null for someone who has none.")
    username = Text(source="profile.username")
    email = Text(source="profile.email")
    fullName = Text(source="profile.full_name")


class DeskFindingSerializer(Shape):
    code = Text()
    text = Text()


class RefusedSignInSerializer(Shape):
    reference = Text()
    cause = Choice(list(findings.CAUSES))
    username = Text()
    count = Whole()
    lastAt = Time(source="last_at")


class PossibleInvitationSerializer(Shape):
    workspace = Text(source="invitation.workspace.name")
    username = Text(source="invitation.username")
    email = Text(source="invitation.email")
    match = Choice(list(invitations.MATCHES))
    text = Text()


class DeskReportSerializer(Shape):
    person = DeskPersonSerializer()
    findings = DeskFindingSerializer(many=True)
    refusedSignIns = RefusedSignInSerializer(source="refusals", many=True)
    invitations = PossibleInvitationSerializer(many=True)


class KeycloakAccountSerializer(Shape):
    sub = Text(source="user.id")
    enabled = Flag(source="user.enabled")
    emailVerified = Flag(source="user.email_verified")
    requiredActions = ListField(child=Text(), source="required_actions")
    locked = Flag(allow_null=True, help_text="After wrong passwords. Null if the portal may not know.")
    failures = Whole(allow_null=True)


class StuckPodSerializer(Shape):
    namespace = Text()
    name = Text()
    reason = Text()


class DeskSearch(ApiView):
    @operation("findPeople", "Find a person", query=DeskQuery, answer=page_of(DeskPersonSerializer))
    def get(self, request: Request) -> Response:
        """For the help desk and admins. It gives the first 25, and also finds people who have no tenant."""
        return self.whole_list(services.search(actor=self.actor, text=self.query["search"]).people)


class DeskDetail(ApiView):
    @operation("getPersonReport", "Read what stands in a person's way", answer=DeskReportSerializer)
    def get(self, request: Request, reference: str) -> Response:
        return self.answer(services.report(services.look_up(actor=self.actor, reference=reference)))


class DeskKeycloakAccount(ApiView):
    @operation("getKeycloakAccount", "Read a person's account in Keycloak", answer=KeycloakAccountSerializer)
    def get(self, request: Request, reference: str) -> Response:
        """Live: 503 while Keycloak is down."""
        if state := services.keycloak_state(services.look_up(actor=self.actor, reference=reference)):
            return self.answer(state)
        raise NotFound(_("Keycloak has no such account."))


class DeskStuckPods(ApiView):
    @operation("listStuckPods", "List a person's stuck pods", answer=page_of(StuckPodSerializer))
    def get(self, request: Request, reference: str) -> Response:
        """Live: 503 while the cluster is down."""
        return self.whole_list(services.stuck_pods(services.look_up(actor=self.actor, reference=reference)))


urlpatterns = [
    path("help-desk/people/", DeskSearch.as_view(), name="help-desk"),
    path("help-desk/people/<reference>/", DeskDetail.as_view(), name="help-desk-person"),
    path("help-desk/people/<reference>/keycloak/", DeskKeycloakAccount.as_view(), name="help-desk-keycloak"),
    path("help-desk/people/<reference>/stuck-pods/", DeskStuckPods.as_view(), name="help-desk-pods"),
]
