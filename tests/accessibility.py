"""The accessibility check that browser tests run on every page."""

from axe_playwright_python.sync_playwright import Axe

WCAG = {"type": "tag", "values": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]}
COLOUR_RULES = {"type": "rule", "values": ["color-contrast", "link-in-text-block"]}
PHONE = {"width": 320, "height": 740}

# Colours are measured at the end of their transitions.
VIOLATIONS = """async ([scheme, runOnly]) => {
    document.documentElement.dataset.scheme = scheme;
    for (let running; (running = document.getAnimations().filter(a => a instanceof CSSTransition)).length; )
        running.forEach(transition => transition.finish());
    const {violations} = await axe.run({runOnly, resultTypes: ["violations"], preload: false});
    return violations.flatMap(rule => rule.nodes.map(
        node => `${scheme}: ${rule.id} at ${node.target}: ${node.html.slice(0, 160)}\\n${node.failureSummary}`));
}"""
# The page, and any part of it that scrolls by itself or cuts a table off. Code and what is typed may scroll.
OVERFLOW = """async () => {
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);  // for tables.js
    const scrolls = part => part.checkVisibility() && !part.matches("pre, textarea, select, input") && (
        /auto|scroll/.test(getComputedStyle(part).overflowX)
        || getComputedStyle(part).overflowX == "hidden" && part.querySelector("table, input"));
    const wide = part => part.clientWidth > 1 && part.scrollWidth > part.clientWidth + 1;
    const root = document.documentElement;
    const parts = [root, ...[...document.querySelectorAll("body *")].filter(part => wide(part) && scrolls(part))];
    return parts.filter(wide).map(part => {
        const edge = part.getBoundingClientRect().left + part.clientWidth + 1;
        const beyond = [...part.querySelectorAll("body *")].filter(one => one.checkVisibility()
            && one.getBoundingClientRect().left + Math.max(one.offsetWidth, one.scrollWidth) > edge);
        return `overflow: ${part.scrollWidth} px in ${part.clientWidth} px: ${beyond.at(-1)?.outerHTML.slice(0, 160)}`;
    });
}"""


def sideways_scrolling(page):
    return page.evaluate(OVERFLOW)


def assert_accessible(page):
    """No WCAG 2.1 A or AA violation in light or dark, and no sideways scrolling on a phone.

    The page is left as it was. axe is evaluated rather than added as a script, so our CSP stays in force.
    """
    page.wait_for_load_state()
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {Axe().axe_script}\n}}")
    viewport = page.viewport_size
    scheme = page.evaluate("document.documentElement.dataset.scheme ?? ''")
    try:
        problems = page.evaluate(VIOLATIONS, ["light", WCAG]) + page.evaluate(VIOLATIONS, ["dark", COLOUR_RULES])
        page.set_viewport_size(PHONE)
        problems += sideways_scrolling(page)
    finally:
        page.evaluate("scheme => { document.documentElement.dataset.scheme = scheme }", scheme)
        page.set_viewport_size(viewport)
    assert not problems, f"{page.url} is not accessible:\n" + "\n".join(problems)
