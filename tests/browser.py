"""What browser tests do again and again."""


def submit_credentials(page, username, password=None):
    """Fill in the form on show, Keycloak's or the demo accounts'. The password is the username unless given."""
    page.locator("input[name=username]").fill(username)
    page.locator("input[name=password]").fill(password or username)
    with page.expect_navigation():
        page.locator("input[name=password]").press("Enter")


def sign_in(page, portal, username, password=None):
    """Sign in from the portal's sign-in page, through Keycloak if the stack has one."""
    page.goto(f"{portal.url}/sign-in/")
    if not page.locator("input[name=password]").count():
        page.get_by_role("link", name="Sign in").click()
    submit_credentials(page, username, password)
    assert page.url.startswith(portal.url) and "/sign-in/" not in page.url, page.inner_text("body")
