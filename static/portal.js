// Comforts only: every page works without them.

// Controls marked data-needs-js stay hidden where they could do nothing.
const reveal = () => document.querySelectorAll("[data-needs-js]").forEach((control) => (control.hidden = false));
reveal();
document.addEventListener("htmx:afterSwap", reveal);

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copied]");
  if (!button) return;
  const code = button.closest(".command").querySelector("code");
  const label = button.querySelector("span");
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    getSelection().selectAllChildren(code); // no clipboard here, so leave it ready for Ctrl+C
    return;
  }
  button.dataset.label ??= label.textContent;
  label.textContent = button.dataset.copied;
  setTimeout(() => (label.textContent = button.dataset.label), 2000);
});

// An open menu closes on Escape, and when the pointer or the focus goes elsewhere.
for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = menu.contains(target)));
  });
}
document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// htmx says nothing when a request fails, which would leave a page waiting for ever.
const failure = document.querySelector(".request-failed");
for (const type of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
  document.addEventListener(type, () => (failure.hidden = false));
}
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) failure.hidden = true;
});

// A live part rests while its tab is hidden. While neither it nor its reader stirs, it asks less often: after a tenth
// of that time, up to its data-slowest seconds. When the reader is back, it makes up for a skipped turn at once.
// A part of class live-aside does the same on its own clock.
const loadedAt = Date.now();
let stirredAt = loadedAt;
const askedAt = new Map();
const skipped = new Set();
document.addEventListener("htmx:beforeRequest", (event) => {
  const part = event.target;
  if (!part.matches(".live, .live-aside")) return;
  const pause = Math.min((Date.now() - stirredAt) / 10, 1000 * (part.dataset.slowest ?? 0));
  if (document.hidden || Date.now() - (askedAt.get(part.id) ?? loadedAt) < pause) {
    skipped.add(part);
    event.preventDefault();
  } else {
    skipped.delete(part);
    askedAt.set(part.id, Date.now());
  }
});
for (const type of ["pointermove", "pointerdown", "keydown", "scroll", "focus", "visibilitychange", "htmx:afterSwap"]) {
  const stir = () => {
    stirredAt = Date.now();
    for (const part of [...skipped]) if (skipped.delete(part)) part.dispatchEvent(new Event("wake"));
  };
  addEventListener(type, stir, { capture: true, passive: true });
}

// It tells screen readers when its state changes.
let liveStatus = document.querySelector(".live")?.dataset.status;
document.addEventListener("htmx:afterSettle", () => {
  const status = document.querySelector(".live")?.dataset.status;
  if (status !== liveStatus) document.querySelector("#live-status").textContent = liveStatus = status;
});

// While the browser is on its way to sign out at Keycloak, a refresh of the old page is told to go and sign in.
// Obeying would cancel that trip.
let signingOut = false;
document.addEventListener("submit", ({ target }) => (signingOut ||= target.matches("[action$='/sign-out/']")));
addEventListener("pageshow", () => (signingOut = false));
document.addEventListener("htmx:beforeOnLoad", (event) => signingOut && event.preventDefault());

// A link to a folded section unfolds it.
const linked = document.getElementById(location.hash.slice(1));
if (linked instanceof HTMLDetailsElement) linked.open = true;
