from django.urls import path

from portal.tokens import views

urlpatterns = [
    path("tokens/", views.tokens, name="tokens"),
    path("tokens/<int:id>/revoke/", views.revoke, name="token-revoke"),
]
