from django.urls import path

from teaching.terms import views

urlpatterns = [
    path("workspaces/<name>/term/", views.term, name="workspace-term"),
    path("workspaces/<name>/term/archive/", views.archive, name="workspace-archive"),
    path("workspaces/<name>/term/new/", views.new_term, name="workspace-new-term"),
    path("cleanup/", views.clean_up, name="cleanup"),
]
