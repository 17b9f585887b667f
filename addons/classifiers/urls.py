from django.urls import path

from addons.classifiers import views

urlpatterns = [
    path("classifiers/", views.overview, name="classifiers"),
    path("classifiers/-/new/", views.new, name="classifier-new"),  # no classifier can be named `-`
    path("classifiers/-/ready-made/", views.add_ready_made, name="classifier-ready-made"),
    path("classifiers/<name>/", views.detail, name="classifier"),
    path("classifiers/<name>/edit/", views.edit, name="classifier-edit"),
    path("classifiers/<name>/recheck/", views.recheck, name="classifier-recheck"),
    path("classifiers/<name>/delete/", views.delete, name="classifier-delete"),
    path("workspaces/<name>/requirements/", views.requirements_tab, name="requirements"),
]
