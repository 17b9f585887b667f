// Ticking people in a list. Without this, each box is ticked by hand and the buttons are always there.
function followTicks(form) {
  const boxes = [...form.querySelectorAll("[data-tick]")];
  const ticked = boxes.filter((box) => box.checked).length;
  const page = form.querySelector("[data-tick-page]");
  const everyone = form.querySelector("[data-tick-everyone]");
  if (page) {
    page.checked = ticked > 0 && ticked === boxes.length;
    page.indeterminate = ticked > 0 && ticked < boxes.length;
  }
  if (everyone && ticked < boxes.length) everyone.checked = false;
  form.querySelectorAll("[data-needs-ticks]").forEach((button) => (button.disabled = !ticked));
}

document.querySelectorAll("form[data-ticks]").forEach((form) => {
  followTicks(form);
  form.addEventListener("change", ({ target }) => {
    if (target.matches("[data-tick-page], [data-tick-everyone]")) {
      form.querySelectorAll("[data-tick]").forEach((box) => (box.checked = target.checked));
    }
    followTicks(form);
  });
});
