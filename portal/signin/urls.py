from django.urls import path

from portal.signin import oidc, views

urlpatterns = [
    path("sign-in/", views.sign_in, name="sign-in"),
    path("sign-in/emergency/", views.emergency_sign_in, name="emergency-sign-in"),
    path("sign-out/", views.sign_out, name="sign-out"),
    path("language/", views.language, name="language"),
    path("oidc/authenticate/", oidc.start, name="oidc-start"),
    path("oidc/callback/", oidc.callback, name="oidc_authentication_callback"),  # the name that the library looks up
    path("oidc/backchannel-logout/", oidc.backchannel_logout, name="backchannel-logout"),
]
