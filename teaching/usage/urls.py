from django.urls import path

from teaching.usage import views

urlpatterns = [
    path("usage/", views.own, name="usage"),
    path("site-usage/", views.site, name="site-usage"),
    path("workspaces/<str:name>/usage/", views.course, name="workspace-usage"),
]
