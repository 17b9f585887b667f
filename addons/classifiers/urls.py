from django.urls import path

from addons.classifiers.views import classifiers, editor, requirements

urlpatterns = [
    path("classifiers/", classifiers.overview, name="classifiers"),
    path("classifiers/-/new/", editor.new, name="classifier-new"),  # no classifier can be named `-`
    path("classifiers/-/ready-made/", classifiers.add_ready_made, name="classifier-ready-made"),
    path("classifiers/<name>/", classifiers.detail, name="classifier"),
    path("classifiers/<name>/edit/", editor.edit, name="classifier-edit"),
    path("classifiers/<name>/recheck/", classifiers.recheck, name="classifier-recheck"),
    path("classifiers/<name>/delete/", classifiers.delete, name="classifier-delete"),
    path("workspaces/<name>/requirements/", requirements.tab, name="requirements"),
]
