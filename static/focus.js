// When htmx replaces part of a page, the keyboard's focus and the open disclosures pass to their successors.
// htmx does that for the focus only, and only by an id.
(() => {
  const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex]";

  // What a control does, not where it stands: Enter must never reach another row's button.
  const purpose = (one) =>
    [one.tagName, one.id, one.getAttribute("href"), one.form?.getAttribute("action"), one.name, one.getAttribute("value")].join();
  const wording = (one) => one.closest(".command, details")?.querySelector("code, summary").textContent ?? one.textContent;

  function successor(old, part) {
    const alike = [...part.querySelectorAll(CONTROLS)].filter((one) => purpose(one) === purpose(old));
    const named = old.id || old.href || old.form;
    return alike.find((one) => wording(one) === wording(old)) ?? (named && alike.length === 1 ? alike[0] : null);
  }

  let focused, unfolded;
  document.addEventListener("htmx:beforeSwap", ({ detail: { target } }) => {
    focused = target.contains(document.activeElement) ? document.activeElement : null;
    unfolded = [...target.querySelectorAll("details[open] > summary")];
  });
  document.addEventListener("htmx:afterSwap", ({ target: part }) => {
    for (const summary of unfolded) successor(summary, part)?.parentElement.setAttribute("open", "");
    if (!focused || document.activeElement !== document.body) return;
    successor(focused, part)?.focus({ preventScroll: true });
    if (document.activeElement !== document.body) return;
    part.tabIndex = -1; // it is gone or disabled, so Tab goes on from the start of this part
    part.focus({ preventScroll: true });
  });
})();
