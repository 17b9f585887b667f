// Starts Swagger UI. It is a file because the content security policy allows no inline script.
const browser = document.getElementById("browser");
SwaggerUIBundle({
  domNode: browser,
  url: browser.dataset.schema,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
});
