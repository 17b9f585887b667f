"""The base of every route. A view finds its row, reads its input and calls a service; it holds no rule."""

from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from typing import Any

from django.http import HttpResponseBase, QueryDict
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from core.actor import Actor, Door
from core.api.fields import TEXTUAL, Shape
from core.api.paging import ListQuery, page_of
from core.api.parsers import UNSTORABLE, require_storable
from core.errors import NotFound, Refused

Handler = Callable[..., Any]
_ETAG = "Changes with every field but `status` and `sync`."
_IF_MATCH = OpenApiParameter("If-Match", str, "header", description="Refuse with 412 unless the ETag is still this.")


def operation(
    name: str,
    summary: str,
    *,
    query: type[Shape] = Shape,
    body: type[Shape] | None = None,
    answer: Any = None,
    status: int = 200,
    versioned: bool = False,
    support: bool = False,
) -> Callable[[Handler], Handler]:
    """Declare a method's input and answer once, for the checks and for the schema.

    With a `ListQuery` the answer is a page of `answer`; with no `answer` it is 204. The docstring is the description.
    With `support` it is open to the help desk, which is otherwise treated as anyone is.
    """

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def checked(view: "ApiView", request: Request, **path: Any) -> Any:
            view.query_shape, view.body_shape, view.answer_shape = query, body or Shape, answer
            view.as_support = support and view.actor.only_supports
            view.query = view.read(query, request.query_params)
            if body is None and request.method not in ("GET", "HEAD"):
                view.body()
            return handler(view, request, **path)

        parameters: list[Any] = [] if query is Shape else [query]
        if versioned and answer:
            parameters.append(OpenApiParameter("ETag", str, "header", True, _ETAG, response=[status]))
        if versioned and handler.__name__ != "get" and status != 201:
            parameters.append(_IF_MATCH)
        shown = page_of(answer) if issubclass(query, ListQuery) else answer
        return extend_schema(
            operation_id=name,
            summary=summary,
            parameters=parameters,
            request=body,
            responses={status if answer else 204: shown},
        )(checked)

    return decorate


def _drop_data(response: Any) -> None:
    """A response is part of a reference cycle. Pages left to the garbage collector would stall one request in 15."""
    response.data = None


class ApiView(APIView):
    http_method_names = ["get", "head", "post", "put", "patch", "delete"]

    section = ""  # its heading in the reference; by default the first part of its path

    as_support = False  # the caller is here through the support role

    query: dict[str, Any]
    query_shape: type[Shape]
    body_shape: type[Shape]
    answer_shape: type[Serializer]

    def initial(self, request: Request, *args: Any, **path: Any) -> None:
        super().initial(request, *args, **path)
        if any(UNSTORABLE.search(str(part)) for part in path.values()):
            raise NotFound(_("Nothing has such a name."))

    def finalize_response(self, request: Request, response: Any, *args: Any, **path: Any) -> Any:
        finished: HttpResponseBase = super().finalize_response(request, response, *args, **path)
        add_never_cache_headers(finished)
        return finished

    @cached_property
    def actor(self) -> Actor:
        return self.request.user.actor(Door.API)  # type: ignore[union-attr]

    def read(self, shape: type[Shape], data: Any, *, partial: bool = False) -> dict[str, Any]:
        textual = isinstance(data, QueryDict)
        if textual:
            for name in (name for name, values in data.lists() if len(values) > 1):
                raise Refused(name, _("This is given twice."))
            data = data.dict()
            require_storable(data)
        if data is None:
            raise Refused("", _("This must be a JSON object."))
        serializer = shape(data=data, partial=partial, context={TEXTUAL: textual})
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def body(self) -> dict[str, Any]:
        """The checked body. In a PATCH no field is required and none has a default."""
        return self.read(self.body_shape, self.request.data, partial=self.request.method == "PATCH")

    def context(self) -> dict[str, Any]:
        """What serializers of answers may read."""
        return {"actor": self.actor, "as_support": self.as_support}

    def answer(self, subject: Any, status: int = 200) -> Response:
        return Response(self.answer_shape(subject, context=self.context()).data, status)

    def located(self, response: Response, path: str) -> Response:
        response["Location"] = self.request.build_absolute_uri(path)
        return response

    def page(self, rows: Any, prepare: Callable[[list[Any]], Iterable[Any]] = list) -> Response:
        """One page of a queryset, as the operation's `ListQuery` asks. `prepare` gets that page's rows."""
        assert issubclass(self.query_shape, ListQuery)
        rows = self.query_shape.narrow(rows, self.query)
        found, cursor = self.query_shape.page(rows, self.query)
        following = cursor and replace_query_param(self.request.build_absolute_uri(), "cursor", cursor)
        response = Response({"results": self._many(prepare(found)), "next": following, "count": rows.count()})
        response.add_post_render_callback(_drop_data)
        return response

    def whole_list(self, items: list[Any]) -> Response:
        """A list that is always short. Its operation declares `answer=page_of(...)`."""
        return self.answer({"results": items, "next": None, "count": len(items)})

    def _many(self, items: Iterable[Any]) -> Any:
        """A serializer is part of a reference cycle, so it is not given the rows to keep."""
        return self.answer_shape(many=True, context=self.context()).to_representation(items)


class AdminView(ApiView):
    section = "oversight"

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        self.actor.require_sees_all()
