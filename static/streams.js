// What the pages of a terminal and of a followed log share: the WebSocket, and saying how things stand.
// tenants/streams/sockets.py is the other end.

export const frame = document.querySelector(".stream");
const part = (name) => document.querySelector(`[data-stream="${name}"]`);

function showState(state) {
  frame.dataset.state = state;
  for (const badge of document.querySelectorAll("[data-while]")) badge.hidden = badge.dataset.while !== state;
}

// As the filter `backticks` does.
function say(element, sentence) {
  const pieces = sentence.split("`").map((piece, index) => {
    return index % 2 ? Object.assign(document.createElement("code"), { textContent: piece }) : piece;
  });
  element.replaceChildren(...pieces);
}

function listContainers(current, names) {
  const links = names.map((name) => {
    const link = Object.assign(document.createElement("a"), { textContent: name, className: "btn btn-sm" });
    link.href = `?container=${encodeURIComponent(name)}`;
    if (name === current) link.setAttribute("aria-current", "page");
    return link;
  });
  if (names.length > 1) part("containers").replaceChildren(...links);
}

// `show(bytes, done)` takes output, and calls `done` once it is on the page.
export function connect({ show, started = () => {}, ended = () => {} }) {
  const socket = new WebSocket(frame.dataset.socket);
  socket.binaryType = "arraybuffer";
  const send = (data) => socket.readyState === WebSocket.OPEN && socket.send(data);
  const tell = (message) => send(JSON.stringify(message));
  let isBlank = true;

  function end(sentence, failed) {
    if (frame.dataset.state === "ended") return;
    frame.hidden = isBlank && !part("containers").hasChildNodes();
    showState("ended");
    part("ending").classList.add(failed ? "alert-warning" : "alert-info");
    part("ending").hidden = false;
    say(part("sentence"), sentence);
    ended();
  }

  socket.onmessage = ({ data }) => {
    if (data instanceof ArrayBuffer) {
      isBlank &&= !data.byteLength;
      return show(new Uint8Array(data), () => tell({ shown: data.byteLength }));
    }
    const message = JSON.parse(data);
    if ("ended" in message) return end(message.ended, message.failed);
    if ("container" in message) return listContainers(message.container, message.containers);
    showState("open");
    started();
  };
  socket.onclose = () => end(frame.dataset.state === "open" ? frame.dataset.lost : frame.dataset.unreachable, true);
  return { send, tell };
}
