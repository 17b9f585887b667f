from django.urls import path

from addons.apps.gateway import views

urlpatterns = [
    path("open/<slug:namespace>/<slug:service>/<int:port>/", views.open_service, name="open-service"),
    path("open/<slug:label>/", views.hand_over, name="gateway-hand-over"),
    path("gateway/redeem/", views.redeem, name="gateway-redeem"),
    path("gateway/check/", views.check, name="gateway-check"),
]
