// What textual.js lacks: the key, reconnecting, keys that a browser keeps, and touch.
"use strict";
const $ = (selector) => document.querySelector(selector);
const Socket = WebSocket;
const ENDED = 4000, LOCKED = 4401, FULL = 4429;
const KEYS = { tab: "\t", up: "\x1b[A", down: "\x1b[B", enter: "\r" };
const COMPOSER_ROWS = 4;
const isTouch = matchMedia("(pointer: coarse)").matches;
let line;

function say(text, offersRetry = true) {
  $("#news").hidden = !text;
  $("#news span").textContent = text;
  $("#news button").hidden = !offersRetry;
  $("#terminal").classList.toggle("away", Boolean(text));
}

// textual.js takes this for its websocket. It outlives each connection.
class Line extends EventTarget {
  constructor(url) {
    super();
    line = this;
    const query = new URLSearchParams(url);
    this.size = { width: +query.get("width"), height: +query.get("height") };
    this.tries = 0;
    this.connect();
  }

  connect() {
    clearTimeout(this.timer);
    if (this.socket) {
      this.socket.onclose = this.socket.onmessage = null;
      this.socket.close();
    }
    const url = new URL(`ws${location.search}`, location.href.replace(/^http/, "ws"));
    for (const name in this.size) url.searchParams.set(name, this.size[name]);
    this.failure = this.isOver = null;
    this.socket = new Socket(url, ["zsx", localStorage.getItem(gate.store)]);
    this.socket.binaryType = "arraybuffer";
    this.socket.onopen = () => this.tell("resize", this.size);
    this.socket.onmessage = ({ data }) => this.hear(data);
    this.socket.onclose = ({ code }) => this.closed(code);
  }

  hear(data) {
    clearTimeout(this.timer);
    if (typeof data !== "string") {
      this.dispatchEvent(new MessageEvent("message", { data }));
      const title = /\x1b\]2;(zsx[^\x1b]*)\x1b/.exec(data.byteLength < 200 ? new TextDecoder().decode(data) : "");
      if (title) document.title = title[1];
      return;
    }
    const [kind, details] = JSON.parse(data);
    if (kind === "failure") this.failure = details;
    if (kind !== "shown") return;
    if (this.tries || !$("#news").hidden) say("");
    this.tries = 0;
    gate.setSession(details.session);
    for (const name in details.colors) document.documentElement.style.setProperty(`--${name}`, details.colors[name]);
    $("[data-action=stop]").disabled = details.read_only;
    $("nav").classList.toggle("asked", details.is_asked);
    this.isWriting = details.is_writing;
  }

  async closed(code) {
    this.isOver = code >= ENDED;
    document.title = "zsx";
    if (code === LOCKED) return gate.ask();
    if (code === FULL) return say("Too many pages show zsx. Close one.");
    if (code === ENDED) return say(this.failure || "zsx has closed. Its sessions go on.");
    say("Reconnecting…", false);
    const answer = await fetch(".", { method: "HEAD" }).catch(() => null);
    if (answer?.status === 401) return location.reload();
    clearTimeout(this.timer);
    if (!document.hidden && this.socket.readyState === Socket.CLOSED) {
      this.timer = setTimeout(() => this.connect(), Math.min(10_000, 250 * 2 ** this.tries++));
    }
  }

  // After a sleep, a dead connection can still look open.
  wake() {
    if (document.hidden || this.isOver) return;
    if (this.socket.readyState !== Socket.OPEN) return this.connect();
    this.tell("ping", "0");
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.connect(), 3000);
  }

  send(text) {
    if (text.startsWith('["resize"')) this.size = JSON.parse(text)[1];
    if (this.socket.readyState === Socket.OPEN) this.socket.send(text);
  }

  tell(...message) {
    this.send(JSON.stringify(message));
  }
}

function takeKey(event) {
  const moved = event.altKey && !event.ctrlKey && event.key !== "Dead" && /^Key([NTWQ])$/.exec(event.code);
  let keys = moved && `\x1b[${moved[1].toLowerCase().charCodeAt()};3u`;
  if (event.key === "Enter" && event.shiftKey && !event.isComposing) keys = "\x1b[13;2u";
  if (keys) {
    event.preventDefault();
    line.tell("stdin", keys);
  }
  if (keys || (event.ctrlKey && event.key === "v")) event.stopPropagation(); // the browser pastes
}

function showKeyboard(wanted) {
  const field = $("#terminal textarea");
  field.blur();
  field.inputMode = wanted ? "text" : "none";
  field.focus({ preventScroll: true });
}

function cellAt({ clientX, clientY }) {
  const box = $(".xterm-screen").getBoundingClientRect(), { width, height } = line.size;
  const at = (offset, length, cells) => Math.max(1, Math.min(cells, Math.ceil((offset / length) * cells)));
  return [at(clientX - box.left, box.width, width), at(clientY - box.top, box.height, height)];
}

// A swipe turns the wheel. Only a tap on the composer brings the keyboard up.
function followTouches(terminal) {
  let start, y;
  const listen = (name, listener) => terminal.addEventListener(name, listener, { capture: true, passive: false });
  listen("touchstart", ({ touches }) => ([start, y] = [cellAt(touches[0]), touches[0].clientY]));
  listen("touchmove", (event) => {
    if (event.touches.length > 1) return;
    event.preventDefault();
    event.stopPropagation();
    const step = (2 * terminal.clientHeight) / line.size.height;
    for (let moved; Math.abs((moved = event.touches[0].clientY - y)) >= step; y += Math.sign(moved) * step) {
      line.tell("stdin", `\x1b[<${moved > 0 ? 64 : 65};${start.join(";")}M`);
    }
  });
  listen("click", (event) => {
    const fromBottom = line.size.height - cellAt(event)[1];
    if (line.isWriting && fromBottom > 0 && fromBottom < COMPOSER_ROWS) showKeyboard(true);
  });
}

function press({ target }) {
  const button = target.closest("button");
  if (!button || button.disabled) return;
  if (button.dataset.action) line.tell("action", button.dataset.action);
  else if (button.dataset.key) line.tell("stdin", KEYS[button.dataset.key]);
  else showKeyboard($("#terminal textarea").inputMode === "none" || visualViewport.height > 0.7 * screen.height);
}

// On iOS the keyboard covers the page, and does not shrink it.
function fitAboveKeyboard() {
  if (visualViewport.scale > 1.01 || !$("main")) return;
  Object.assign($("main").style, { top: `${visualViewport.offsetTop}px`, height: `${visualViewport.height}px` });
  onresize();
}

// A browser's emulation of a phone reports a canvas's size in the real screen's pixels, which would zoom the text.
window.ResizeObserver = class extends ResizeObserver {
  constructor(callback) {
    const isTrue = ({ devicePixelContentBoxSize: size, contentRect }) =>
      !size || Math.abs(size[0].inlineSize - contentRect.width * devicePixelRatio) < 2;
    super((entries) => callback(entries.filter(isTrue)));
  }
};

const startTerminal = onload;
onload = async () => {
  if (!(await gate.passed)) return;
  const terminal = $("#terminal"), size = Math.min(innerWidth, innerHeight) < 600 && isTouch ? 12 : 15;
  terminal.dataset.fontSize = size;
  await document.fonts.load(`${size}px "Roboto Mono"`).catch(() => null); // the cells are measured once
  window.WebSocket = Line;
  startTerminal();
  terminal.addEventListener("keydown", takeKey, true);
  followTouches(terminal);
  showKeyboard(!isTouch);
  $("nav").onclick = press;
  $("nav").onmousedown = (event) => event.preventDefault(); // the terminal keeps the focus
  $("#news button").onclick = () => (line.connect(), showKeyboard(!isTouch));
  visualViewport.onresize = visualViewport.onscroll = fitAboveKeyboard;
  for (const name of ["visibilitychange", "online"]) addEventListener(name, () => line.wake());
};
