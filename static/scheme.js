// Light or dark. Loaded before the page is drawn, so a saved choice never flashes the other scheme.
(() => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.scheme ? root.dataset.scheme === "dark" : system.matches);

  try {
    if (localStorage.scheme) root.dataset.scheme = localStorage.scheme;
  } catch {
    // Storage is blocked: follow the system.
  }

  addEventListener("DOMContentLoaded", () => {
    const toggle = document.querySelector(".theme-toggle");
    if (!toggle) return;
    const show = () => toggle.setAttribute("aria-pressed", isDark());
    show();
    toggle.hidden = false;
    system.addEventListener("change", show);
    toggle.addEventListener("click", () => {
      const dark = !isDark();
      // Choosing what the system has means following it again.
      root.dataset.scheme = dark === system.matches ? "" : dark ? "dark" : "light";
      show();
      localStorage.scheme = root.dataset.scheme;
    });
  });
})();
