import { connect, frame } from "./streams.js";

const MESSAGE_BYTES = 16 * 1024;
const PASTE_BYTES = 1024 * 1024;

const screen = frame.querySelector(".stream-screen > div");
const look = getComputedStyle(screen);
const terminal = new Terminal({
  fontFamily: look.fontFamily,
  fontSize: parseFloat(look.fontSize),
  minimumContrastRatio: 4.5,
  scrollback: 5000,
  theme: { background: look.backgroundColor, foreground: look.color, cursor: look.color },
});
Terminal.strings.promptLabel = frame.querySelector(".stream-screen").dataset.label;
const fitting = new FitAddon.FitAddon();
terminal.loadAddon(fitting);
terminal.open(screen);
new ResizeObserver(() => frame.hidden || fitting.fit()).observe(screen);

const tellSize = () => stream.tell({ size: [terminal.cols, terminal.rows] });
const stream = connect({
  show: (bytes, done) => terminal.write(bytes, done),
  started() {
    tellSize();
    terminal.focus();
  },
  ended() {
    terminal.options.disableStdin = true;
    terminal.write("\x1b[?25l"); // no cursor
    document.querySelector('[data-stream="again"]').focus();
  },
});
terminal.onResize(tellSize);

const tooLong = document.querySelector('[data-stream="too-long"]');
function type(bytes) {
  tooLong.hidden = bytes.length <= PASTE_BYTES;
  for (let start = 0; tooLong.hidden && start < bytes.length; start += MESSAGE_BYTES) {
    stream.send(bytes.subarray(start, start + MESSAGE_BYTES));
  }
}
terminal.onData((text) => type(new TextEncoder().encode(text)));
terminal.onBinary((text) => type(Uint8Array.from(text, (character) => character.charCodeAt(0))));

// These keys are left to the browser: paste, copy while something is selected, and the way out for the focus.
terminal.attachCustomKeyEventHandler(({ key, ctrlKey, shiftKey, altKey }) => {
  const letter = ctrlKey && !altKey && key.toLowerCase();
  return !(letter === "v" || (letter === "c" && terminal.hasSelection()) || (key === "Tab" && shiftKey));
});
// So that the next Ctrl+C interrupts again.
screen.addEventListener("copy", () => setTimeout(() => terminal.clearSelection()));

const reader = document.querySelector('[data-stream="screen-reader"]');
reader.addEventListener("change", () => (terminal.options.screenReaderMode = reader.checked));
