"""Settings of Django REST framework and of the OpenAPI schema."""

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["portal.api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["portal.api.authentication.TokenAllows"],
    "DEFAULT_PARSER_CLASSES": ["core.api.parsers.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "core.api.parsers.Negotiation",
    "DEFAULT_SCHEMA_CLASS": "portal.api.schema.ExactSchema",
    "DEFAULT_THROTTLE_CLASSES": ["portal.api.throttling.AccountRate"],
    "EXCEPTION_HANDLER": "core.api.errors.handle",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Tenant portal API",
    "VERSION": "1",
    "DESCRIPTION": (
        "Tenants, workspaces and all else that the portal's pages show. Field names are the CRDs' own.\n\n"
        "Send `Authorization: Bearer <token>`; to try a route here, press **Authorize** first. "
        "A change is stored at once and reaches the cluster a moment later, when `sync.pending` turns false. "
        "What was read can be sent back: read-only fields are ignored, and unknown ones are refused by name."
    ),
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "POSTPROCESSING_HOOKS": ["portal.api.examples.add"],  # without the default: choices stay beside their field
    "SORT_OPERATIONS": False,  # the order of the URL configuration
}
