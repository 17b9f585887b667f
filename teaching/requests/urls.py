from django.urls import path

from teaching.requests import views

urlpatterns = [
    path("requests/", views.overview, name="requests"),
    path("requests/workspace/", views.ask_workspace, name="request-workspace"),
    path("requests/personal-quota/", views.ask_override, name="request-override"),
    path("requests/quota/<name>/", views.ask_quota, name="request-quota"),
    path("requests/budget/<name>/", views.ask_budget, name="request-budget"),
    path("requests/<int:pk>/", views.detail, name="request"),
    path("requests/<int:pk>/withdraw/", views.withdraw, name="request-withdraw"),
]
