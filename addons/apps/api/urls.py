from django.urls import path

from addons.apps.api import views

_APP = "workspaces/<str:name>/apps/<str:app>/"

urlpatterns = [
    path("workspaces/<str:name>/apps/", views.AppList.as_view(), name="apps"),
    path(_APP, views.AppDetail.as_view(), name="app"),
    path(f"{_APP}start/", views.AppStart.as_view(), name="app-start"),
    path(f"{_APP}stop/", views.AppStop.as_view(), name="app-stop"),
    path(f"{_APP}instances/", views.AppInstanceList.as_view(), name="app-instances"),
]
