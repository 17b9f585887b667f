from collections.abc import Callable, Iterable
from functools import cache, partial, wraps
from typing import Any
from urllib.parse import urlsplit

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, URLResolver, get_script_prefix, path, resolve, reverse
from django.utils.functional import SimpleLazyObject
from django.utils.text import capfirst
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from core.actor import Door
from core.errors import NotFound

# Of Django's own site-wide views. Passwords, sign-in and sign-out are not the admin's business here.
KEPT_VIEWS = ("index", "jsi18n", "app_list")
SECTION_ORDER = ("Tenant", "Workspace", "Membership", "ManagedNamespace", "Hold", "Account", "AuditEntry")


def _rank(model: type) -> int:
    return SECTION_ORDER.index(model.__name__) if model.__name__ in SECTION_ORDER else len(SECTION_ORDER)


class PortalAdminSite(admin.AdminSite):
    site_title = site_header = _("Administration")
    index_title = _("System state")
    index_template = "portal/admin/overview.html"
    enable_nav_sidebar = False
    final_catch_all_view = False
    empty_value_display = "–"

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        self._links = cache(self._find_links)  # like the routes, these are settled once the apps are loaded
        self.disable_action("delete_selected")  # it would go round the services

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        models = model_or_iterable if isinstance(model_or_iterable, Iterable) else [model_or_iterable]
        # Django's groups and permissions mean nothing here.
        super().register([model for model in models if model._meta.app_label != "auth"], admin_class, **options)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        kept = [entry for entry in super().get_urls() if isinstance(entry, URLResolver) or entry.name in KEPT_VIEWS]
        return [path("login/", _to_index, name="login"), *kept]

    def has_permission(self, request: HttpRequest) -> bool:
        return super().has_permission(request) or (
            self._only_supports(request) and self._is_open(request.resolver_match)
        )

    def _only_supports(self, request: HttpRequest) -> bool:
        return request.user.is_active and getattr(request.user, "is_support", False) and not request.user.is_staff

    def support_opens(self, url: str) -> bool:
        return self._is_open(resolve("/" + urlsplit(url).path.removeprefix(get_script_prefix())))

    def _is_open(self, match: Any) -> bool:
        """The help desk gets only the routes that a screen names."""
        opened = (one.route(name) for one in self._registry.values() for name in getattr(one, "support_routes", ()))  # type: ignore[attr-defined]
        return match.url_name in ("index", "jsi18n", "help-desk-person", *opened)

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        protected = super().admin_view(view, cacheable)

        @wraps(protected)
        def admins_only(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if not self.has_permission(request):
                raise NotFound(_("Only an admin can open the administration."))
            return protected(request, *args, **kwargs)

        return admins_only

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        links = self._links(get_language(), get_script_prefix())
        if self._only_supports(request):
            sections = [link for link in links["sections"] if self.support_opens(link[1])]
            return super().each_context(request) | {"sections": sections, "only_supports": True}
        current_addon = next((label for label, url in links["addon_sections"] if request.path.startswith(url)), "")
        read_only = not request.user.actor(Door.ADMIN).is_admin  # type: ignore[union-attr]
        return super().each_context(request) | links | {"current_addon": current_addon, "read_only": read_only}

    def _find_links(self, language: str, prefix: str) -> dict[str, list[tuple[str, str]]]:
        links: dict[str, list[tuple[str, str]]] = {"sections": [], "addon_sections": []}
        for model, model_admin in sorted(self._registry.items(), key=lambda item: _rank(item[0])):
            label = capfirst(getattr(model_admin, "section", "") or model._meta.verbose_name_plural)
            group = "addon_sections" if model.__module__.startswith("addons.") else "sections"
            links[group].append((str(label), self._list_url(model)))
        return links

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> Any:
        """Every page is given this list, and ours do not show it."""
        return SimpleLazyObject(partial(super().get_app_list, request, app_label))

    def _list_url(self, model: Any) -> str:
        return reverse(f"{self.name}:{model._meta.app_label}_{model._meta.model_name}_changelist")

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        from portal.admin import overview  # the site is made before models can be imported

        if self._only_supports(request):
            return redirect("admin:tenants_tenant_changelist")
        return super().index(request, overview.gather())

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")


@login_not_required
def _to_index(request: HttpRequest) -> HttpResponse:
    """Django's address for its sign-in form. The Django admin itself asks for the portal's."""
    return redirect("admin:index")
