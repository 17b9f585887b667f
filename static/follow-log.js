import { connect, frame } from "./streams.js";

const KEPT_CHARACTERS = 200_000;
const DRAW_MILLISECONDS = 100;

const log = frame.querySelector("pre");
const decoder = new TextDecoder();
let waiting = "";
let receipts = [];
let kept = 0;

// Text is added and cut in place, so that a selection stays.
function draw() {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  const text = waiting.slice(-KEPT_CHARACTERS);
  if (kept + waiting.length > KEPT_CHARACTERS) document.querySelector('[data-stream="shortened"]').hidden = false;
  if (text) log.append(text);
  kept += text.length;
  while (kept > KEPT_CHARACTERS) {
    const surplus = kept - KEPT_CHARACTERS;
    const oldest = log.firstChild;
    kept -= Math.min(surplus, oldest.length);
    if (oldest.length <= surplus) oldest.remove();
    else oldest.deleteData(0, surplus);
  }
  if (log.childNodes.length > 500) log.normalize();
  if (atEnd) log.scrollTop = log.scrollHeight;
  receipts.forEach((done) => done());
  [waiting, receipts] = ["", []];
}

connect({
  show(bytes, done) {
    waiting += decoder.decode(bytes, { stream: true });
    if (receipts.push(done) === 1) setTimeout(draw, DRAW_MILLISECONDS);
  },
});
