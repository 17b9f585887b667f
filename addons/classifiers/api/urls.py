from django.urls import path

from addons.classifiers.api import views

urlpatterns = [
    path("classifiers/", views.ClassifierList.as_view(), name="classifiers"),
    path("classifiers/<name>/", views.ClassifierDetail.as_view(), name="classifier"),
    path("classifiers/<name>/recheck/", views.Recheck.as_view(), name="classifier-recheck"),
    path("classifier-preview/", views.ClassifierPreview.as_view(), name="classifier-preview"),
    path("classifier-catalogue/", views.Catalogue.as_view(), name="classifier-catalogue"),
    path("classifier-catalogue/<name>/add/", views.AddReadyMade.as_view(), name="classifier-catalogue-add"),
    path("cluster-labels/", views.ClusterLabels.as_view(), name="cluster-labels"),
    path("workspaces/<name>/requirements/", views.Requirements.as_view(), name="requirements"),
]
