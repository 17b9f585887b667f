// Tells the platform that opened the registration that it is over, so that it closes the frame.
for (const button of document.querySelectorAll("[data-lti-close]")) {
  button.hidden = false;
  button.addEventListener("click", () => (opener ?? parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*"));
}
