from django.urls import path

from addons.lms.views import arrival, lti, platforms, previews, tab

urlpatterns = [
    path("lti/register/", lti.register, name="lti-register"),
    path("lti/login/", lti.login, name="lti-login"),
    path("lti/launch/", lti.launch, name="lti-launch"),
    path("lti/jwks/", lti.jwks, name="lti-jwks"),
    path("lti/course/", arrival.arrive, name="lti-arrive"),
    path("workspaces/<name>/lms/", tab.tab, name="lms"),
    path("workspaces/<name>/lms/sync/", tab.sync_now, name="lms-sync"),
    path("workspaces/<name>/lms/unlink/", tab.unlink, name="lms-unlink"),
    path("workspaces/<name>/lms/review/", previews.review, name="lms-review"),
    path("workspaces/<name>/lms/review/<uuid:key>/", previews.preview, name="lms-preview"),
    path("lms/", platforms.overview, name="lms-platforms"),
    path("lms/new/", platforms.new, name="lms-new-platform"),
    path("lms/revoke-link/", platforms.revoke_link, name="lms-revoke-link"),
    path("lms/rotate-key/", platforms.rotate_key, name="lms-rotate-key"),
    path("lms/platforms/<name>/", platforms.edit, name="lms-platform"),
    path("lms/platforms/<name>/delete/", platforms.delete, name="lms-delete-platform"),
]
