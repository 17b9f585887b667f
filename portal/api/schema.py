"""What drf-spectacular cannot work out by itself."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema

from core.api.errors import ErrorSerializer

ERRORS = {
    "400": "The input is refused. `errors` names each field and the cause.",
    "401": "The token is missing, unknown, expired or revoked.",
    "403": "You may see this but not change it, or the token is read-only.",
    "404": "It does not exist, or you may not know that it does.",
    "412": "It has changed since the `If-Match` tag was read.",
    "413": "The body is too large.",
    "415": "The body has another `Content-Type`.",
    "429": "Too many requests. `Retry-After` says how long to wait.",
    "503": "A service that this needs does not answer. Try again.",
}


class Bearer(OpenApiAuthenticationExtension):
    target_class = "portal.api.authentication.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "An API token, or a Keycloak access token."}


class ExactSchema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        """Add the errors that any route can give."""
        operation = super().get_operation(*args, **kwargs)
        if operation:
            impossible = {"412", "413", "415"} if self.method == "GET" else set()
            if not any(parameter["name"] == "If-Match" for parameter in operation.get("parameters", ())):
                impossible.add("412")
            content = {"application/json": {"schema": self.resolve_serializer(ErrorSerializer, "response").ref}}
            for status in sorted(ERRORS.keys() - impossible):
                operation["responses"].setdefault(status, {"description": ERRORS[status], "content": content})
        return operation

    def get_tags(self) -> list[str]:
        section = getattr(self.view, "section", "")
        return [section] if section else super().get_tags()

    def get_description(self) -> str:  # type: ignore[override]
        """A method's own docstring. A class's is about the code."""
        lines = (getattr(self.view, self.method.lower()).__doc__ or "").splitlines()
        return "\n".join(line.strip() for line in lines).strip()

    def _resolve_path_parameters(self, variables: list[str]) -> list[Any]:
        """Whatever is not a number is a name."""
        kinds = {name: "integer" if f"<int:{name}>" in self.path_regex else "string" for name in variables}
        return [{"in": "path", "name": name, "required": True, "schema": {"type": kinds[name]}} for name in variables]

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        """An answer has every field, also those that a request may leave out."""
        schema = super()._map_basic_serializer(serializer, direction)
        serializer = serializer() if isinstance(serializer, type) else serializer
        if direction == "response":
            always = [name for name in schema.get("properties", ()) if name not in getattr(serializer, "sometimes", ())]
            schema.pop("required", None)
            schema |= {"required": always} if always else {}
        if not type(serializer).__doc__:
            schema.pop("description", None)  # inherited from a base class
        return schema

    def _map_serializer_field(self, field: Any, direction: Any, bypass_extensions: bool = False) -> Any:
        """A default says nothing about an answer, and a PATCH has none."""
        schema = super()._map_serializer_field(field, direction, bypass_extensions)
        if schema:
            schema.pop("x-spec-enum-id", None)
            if direction == "response" or getattr(field.root, "partial", False):
                schema.pop("default", None)
        return schema
