from django.urls import path

from portal.helpdesk import views

urlpatterns = [
    path("help-desk/", views.search, name="help-desk"),
    path("help-desk/people/<slug:reference>/", views.person, name="help-desk-person"),
    path("help-desk/workspaces/<name>/", views.workspace, name="help-desk-workspace"),
]
