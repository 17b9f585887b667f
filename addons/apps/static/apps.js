// Once the app is ready, go on into it. This page gives up its place in the history, so Back does not bounce.
const goOn = () => {
  const link = document.querySelector("a[data-go-on]");
  if (link) location.replace(link.href);
};
goOn();
document.addEventListener("htmx:afterSwap", goOn);
