"""All that the support role adds to an outsider's rights, apart from `helpdesk`. A look is `done`: it is audited."""

TENANT, PHYSICS = "/api/v1/tenants/member/", "/api/v1/workspaces/physics/"
TENANTS, WORKSPACES = "/admin/tenants/tenant/", "/admin/workspaces/workspace/"
MEMBERS, NAMESPACES = "/admin/enrolment/membership/", "/admin/core/managednamespace/"
DETAILS = [f"{TENANTS}{{member}}/change/", f"{WORKSPACES}{{physics}}/change/"]
DETAILS += [f"{MEMBERS}{{membership}}/change/", f"{NAMESPACES}{{namespace}}/change/"]
RESYNCS = [f"{TENANTS}do/resync/?id={{member}}", f"{WORKSPACES}do/resync/?id={{physics}}"]

LOOKS = ["/api/v1/tenants/", TENANT, f"{TENANT}quota/", f"{TENANT}namespaces/"]
LOOKS += ["/api/v1/workspaces/", PHYSICS, f"{PHYSICS}members/", TENANTS, WORKSPACES, MEMBERS, NAMESPACES, *DETAILS]
SEEN_BUT_NOT_CHANGED = [
    *(f"{method} {TENANT}" for method in ("PUT", "PATCH", "DELETE")),
    *(f"POST /api/v1/tenants/{end}/" for end in ("member/suspend", "member/rebind", "suspended/resume")),
    *(f"POST /api/v1/{row}/{verb}/" for row in ("tenants/deleted", "workspaces/gone") for verb in ("restore", "purge")),
    "POST /api/v1/workspaces/ended/unarchive/",
    *(f"POST {address}" for address in DETAILS),
]

ANSWERS = {
    **{f"GET {address}": "done" for address in LOOKS},
    **{f"POST {address}": "done" for address in (f"{TENANT}resync/", f"{PHYSICS}resync/", *RESYNCS)},
    **{f"GET {address}": "yes" for address in ("/admin/", "/admin/jsi18n/", *RESYNCS)},
    f"POST {TENANTS}": "done",  # the action is not offered, so it is a look at the list
    **dict.fromkeys(SEEN_BUT_NOT_CHANGED, 403),
}
