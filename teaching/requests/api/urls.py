from django.urls import path

from teaching.requests.api import views

urlpatterns = [
    path("requests/", views.RequestList.as_view(), name="requests"),
    path("requests/<int:id>/", views.RequestDetail.as_view(), name="request"),
    path("requests/<int:id>/preview/", views.RequestPreview.as_view(), name="request-preview"),
    path("requests/<int:id>/approve/", views.Approve.as_view(), name="request-approve"),
    path("requests/<int:id>/decline/", views.Decline.as_view(), name="request-decline"),
    path("requests/<int:id>/withdraw/", views.Withdraw.as_view(), name="request-withdraw"),
]
