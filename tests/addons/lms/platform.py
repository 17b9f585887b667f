"""A learning platform on loopback. Its launches, tokens, keys and member lists are the work of `lti1p3platform`.

That library has no course page, no groups and no dynamic registration, so those few routes are written here.
"""

import json
import threading
from functools import cache
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

from lti1p3platform.ltiplatform import LTI1P3PlatformConfAbstract
from lti1p3platform.membership import Context
from lti1p3platform.message_launch import LTIAdvantageMessageLaunchAbstract
from lti1p3platform.oidc_login import OIDCLoginAbstract
from lti1p3platform.registration import Registration
from lti1p3platform.service_connector import NamesRoleProvisioningService
from pylti1p3.dynamic_registration import generate_key_pair

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"
ROLE = "http://purl.imsglobal.org/vocab/lis/v2/membership"
LEARNER, INSTRUCTOR, ASSISTANT = f"{ROLE}#Learner", f"{ROLE}#Instructor", f"{ROLE}/Instructor#TeachingAssistant"
TITLE = "Demo Physics & Lab"


@cache
def key_pair(owner):
    return generate_key_pair(2048)


def member(username, *roles, **changes):
    """An invented person. A change to None leaves that part out."""
    said = {"user_id": f"id-{username}", "roles": list(roles or [LEARNER]), "ext_user_username": username}
    said |= {"email": f"{username}@example.org", "given_name": "Test", "family_name": username} | changes
    return {name: value for name, value in said.items() if value is not None}


class Server:
    """`routes` has a function for each path. It returns a body, or a status, headers and a body.

    With None for the status, the body is the whole answer.
    """

    def __init__(self, host="127.0.0.1"):
        self.routes, self.requests = {}, []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = SimpleNamespace(method=self.command, path=address.path, headers=self.headers, body=sent)
                request.get_data, request.form_data = dict(parse_qsl(address.query)), dict(parse_qsl(sent.decode()))
                server.requests.append(request)
                answer = server.routes.get(address.path, lambda _request: (404, {}, ""))(request)
                status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
                if status:
                    self.send_response(status)
                    kind = "text/html; charset=utf-8" if isinstance(body, str) else "application/json"
                    for name, value in ({"Content-Type": kind} | headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                body = json.dumps(body) if isinstance(body, dict | list) else body
                try:
                    for chunk in [body.encode()] if isinstance(body, str) else body:
                        self.wfile.write(chunk)
                except OSError:
                    pass  # the portal has had enough

            do_POST = do_GET

            def log_message(self, *arguments):
                pass

        self.http = ThreadingHTTPServer((host, 0), Handler)
        self.host = f"{host}:{self.http.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.http.shutdown()
        self.http.server_close()

    def asked(self, path):
        return [request for request in self.requests if request.path == path]


class _Configuration(LTI1P3PlatformConfAbstract):
    def init_platform_config(self, registration):
        self._registration = registration

    def get_registration_by_params(self, **parameters):
        return self._registration


class _Login(OIDCLoginAbstract):
    def set_lti_message_hint(self, hint):
        self._lti_message_hint = hint

    def get_redirect(self, url):
        return url


class _Launch(LTIAdvantageMessageLaunchAbstract):
    def render_launch_form(self, launch_data, **options):
        return launch_data


class _Members(NamesRoleProvisioningService):
    members = ()

    def get_member_data_page(self, page=1, limit=1000, **others):
        start, end = (page - 1) * int(limit), page * int(limit)
        return {"content": self.members[start:end], "has_next": end < len(self.members)}

    def get_context_by_id(self):
        return Context("course-1", "PHY", TITLE)


class DemoPlatform(Server):
    def __init__(self, portal_url, host="127.0.0.1"):
        super().__init__(host)
        self.members, self.extra_claims, self.members_url = [], {}, f"{self.url}/members"
        self.configuration_changes, self.tool_keys = {}, None
        self.registration = Registration().set_iss(self.url).set_client_id("demo-client").set_deployment_id("7")
        self.registration.set_oidc_login_url(f"{portal_url}/lti/login/").set_launch_url(f"{portal_url}/lti/launch/")
        self.registration.set_tool_key_set_url(f"{portal_url}/lti/jwks/")
        self.sign_with("platform")
        self.library = _Configuration(registration=self.registration)
        self.routes = {
            "/keys": lambda request: self.library.get_jwks(),
            "/token": self._token,
            "/members": self.list_members,
            "/auth": self._auth,
            "/frame": lambda request: f'<iframe width=900 height=600 src="{escape(request.get_data["src"])}"></iframe>',
            "/configuration": self._configuration,
            "/registrations": self._register,
        }

    @property
    def fields(self):
        """What an admin registers by hand."""
        addresses = {"authUrl": "auth", "tokenUrl": "token", "keySetUrl": "keys"}
        named = {"name": "Demo LMS", "issuer": self.url, "clientId": "demo-client"}
        return named | {field: f"{self.url}/{path}" for field, path in addresses.items()}

    def sign_with(self, owner):
        private, public = key_pair(owner)
        self.registration.set_platform_private_key(private).set_platform_public_key(public)

    def framing(self, address):
        return f"{self.url}/frame?{urlencode({'src': address})}"

    def login_url(self, username):
        login = _Login(None, self.library)
        login.set_lti_message_hint("demo hint")
        return login.initiate_login(f"id-{username}")

    def answer(self, asked):
        """The form that a browser posts to the portal, in answer to this query."""
        [person] = [one for one in self.members if one["user_id"] == asked["login_hint"]]
        launch = _Launch(SimpleNamespace(get_data=asked), self.library)
        launch.set_user_data(person["user_id"], person["roles"], email_address=person.get("email"))
        launch.set_resource_link_claim("link-1")
        launch.set_launch_context_claim("course-1", context_title=TITLE)
        launch.set_nrps(self.members_url)
        launch.set_extra_claims({name: person[name] for name in ("given_name", "family_name") if name in person})
        launch.set_extra_claims({CLAIM + "ext": {"user_username": person.get("ext_user_username")}} | self.extra_claims)
        return launch.lti_launch()

    def _auth(self, request):
        form = self.answer(request.get_data)
        fields = "".join(f'<input type=hidden name={name} value="{form[name]}">' for name in ("state", "id_token"))
        send = "<script>document.forms[0].submit()</script>"
        return f'<form method=post action="{form["launch_url"]}">{fields}</form>{send}'

    def _token(self, request):
        self.registration.set_tool_key_set(self.tool_keys)  # without any, it fetches them from the portal
        try:
            return self.library.get_access_token(request.form_data)
        except Exception:
            return 400, {}, {"error": "invalid_client"}

    def list_members(self, request):
        if "page" in request.get_data:
            request.get_data["page"] = int(request.get_data["page"])
        service = _Members(request, self.library, f"{self.url}/members")
        service.members = self.members
        response = service.handle_resp(service.handle_get_members)
        return response.code, {"Content-Type": response.media_type}, response.result or {}

    def _configuration(self, request):
        paths = {"authorization_endpoint": "auth", "token_endpoint": "token", "jwks_uri": "keys"}
        addresses = {name: f"{self.url}/{path}" for name, path in paths.items()}
        own = {"issuer": self.url, "registration_endpoint": f"{self.url}/registrations", **addresses}
        return own | self.configuration_changes

    def _register(self, request):
        if request.headers["Authorization"] != "Bearer demo-token":
            return 401, {}, {}
        tool = json.loads(request.body)
        self.registration.set_oidc_login_url(tool["initiate_login_uri"]).set_tool_key_set_url(tool["jwks_uri"])
        return tool | {"client_id": "demo-client", TOOL: tool[TOOL] | {"deployment_id": "7"}}

    def registering(self, link):
        """Where the platform sends its administrator's browser."""
        query = {"openid_configuration": f"{self.url}/configuration", "registration_token": "demo-token"}
        return f"{link}&{urlencode(query)}"
