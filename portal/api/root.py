"""The API's answer to an address that is no route."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase, HttpResponsePermanentRedirect
from django.urls import resolve
from django.utils.translation import gettext as _
from rest_framework.views import APIView

from core.errors import NotFound


class NoRoute(APIView):
    schema = None

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if resolve(f"{request.path_info}/").url_name != "no-route":
            # Unlike Django's own redirect to the closing slash, a 308 keeps the method and the body.
            return HttpResponsePermanentRedirect(request.get_full_path(force_append_slash=True), preserve_request=True)
        return super().dispatch(request, *args, **kwargs)

    def initial(self, *args: Any, **kwargs: Any) -> None:
        raise NotFound(_("There is no such route. /api/v1/docs/ lists them."))
