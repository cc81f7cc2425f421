// Keeps an open page current, or says plainly that it is not, without touching what has been typed.
// The page fetches itself again whenever the server says that something has changed. All HTML comes from the
// server, which has escaped it. What is marked data-own belongs to a script, and is left alone.
"use strict";

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
const user = document.body.dataset.user;
const SILENCE_MS = 10000; // the server sends a beat every four seconds

// Why the page is not current, by who found out. The banner shows while there is any reason.
const troubles = new Map();
function trouble(finder, ...words) {
  if (words.length) troubles.set(finder, words); else troubles.delete(finder);
  $("#stale").hidden = !troubles.size;
  $("#stale").replaceChildren(...(troubles.get("page") ?? [...troubles.values()][0] ?? []));
}
const LOST = "The connection is lost, so this page may be out of date. Trying again…";

// Calls handlers[event](data) for each event, and reconnects until the returned function is called.
function listen(address, handlers) {
  let socket, silence, stopped = false, failures = 0;
  function connect() {
    if (stopped) return;
    socket = new WebSocket(location.origin.replace("http", "ws") + address());
    socket.onclose = lost;
    socket.onmessage = (message) => {
      const { event, data } = JSON.parse(message.data);
      failures = 0;
      expectBeat();
      trouble(handlers);
      handlers[event]?.(data);
    };
    expectBeat();
  }
  function expectBeat() {
    clearTimeout(silence);
    silence = setTimeout(lost, SILENCE_MS);
  }
  function hangUp() {
    clearTimeout(silence);
    socket.onclose = socket.onmessage = null;
    socket.close();
  }
  function lost() {
    hangUp();
    trouble(handlers, LOST);
    refresh(); // which finds out if the cause is a logout or a deletion
    // At random, so that a room does not come back all at once.
    setTimeout(connect, Math.min(++failures, 5) * (500 + Math.random() * 1000));
  }
  connect();
  return () => { stopped = true; hangUp(); trouble(handlers); };
}

// One fetch at a time. A change that comes meanwhile has another one follow, after a pause as long as the fetch
// took, so that a large page such as a grade book leaves the judge time for its other work.
let refreshing = null, again = false;
function refresh() {
  again = true;
  return refreshing ??= (async () => {
    while (again) {
      again = false;
      const began = performance.now();
      await fetchPage();
      if (again) await new Promise((resume) => setTimeout(resume, Math.min(performance.now() - began, 2000)));
    }
  })().finally(() => { refreshing = null; });
}

async function fetchPage() {
  let response, fresh;
  try {
    response = await fetch(location.href, { signal: AbortSignal.timeout(SILENCE_MS) });
    fresh = parse(await response.text());
  } catch {
    return trouble("page", LOST);
  }
  if (!fresh.getElementById("main") || response.status >= 500) return trouble("page", LOST);
  if (fresh.body.dataset.user !== user || response.redirected) {
    if (fresh.body.dataset.user) return location.reload(); // somebody else has logged in here
    const login = `/login?next=${encodeURIComponent(location.pathname + location.search)}`;
    return trouble("page", "You are not logged in any more, so this page is out of date. ", make("a", { href: login }, "Log in"));
  }
  if (!response.ok && !$("#main > .failed, #main > .error")) {
    return trouble("page", `This page is out of date: ${$(".error", fresh).textContent}.`);
  }
  trouble("page");
  if (!getSelection().isCollapsed && $("[data-poll]")) return; // the next poll will do it
  localise(fresh);
  const focused = document.activeElement;
  for (const id of ["bar", "main"]) morph(document.getElementById(id), fresh.getElementById(id));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  title = fresh.title;
  dispatchEvent(new Event("refreshed"));
}

const isTyped = (field) => field.type === "file" ? field.files.length > 0 : field.value !== field.defaultValue;
const holdsTyping = (node) => node.nodeType === Node.ELEMENT_NODE && $$("textarea, input", node).some(isTyped);

// Makes `old` look like `next` with as few changes as it can, so that typing, focus and scrolling survive.
function morph(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== next.data) old.data = next.data;
    return;
  }
  if (old.hasAttribute("data-own") || old.isEqualNode(next)) return;
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    if (name === "open" || name === "aria-busy") continue;
    if (!next.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== next.getAttribute(name)) old.setAttribute(name, next.getAttribute(name));
  }
  morphChildren(old, next);
}

function morphChildren(old, next) {
  // An element's id, or else its kind, tells which old node becomes which new one.
  const kind = (node) => node.getAttribute?.("id") ?? `${node.nodeName} ${node.hasAttribute?.("data-own")}`;
  const spare = new Map();
  for (const node of [...old.childNodes].reverse()) {
    if (spare.has(kind(node))) spare.get(kind(node)).push(node); else spare.set(kind(node), [node]);
  }
  const pairs = [...next.childNodes].map((node) => [spare.get(kind(node))?.pop(), node]);
  for (const node of [...spare.values()].flat()) if (!holdsTyping(node)) node.remove();
  let place = old.firstChild;
  for (const [kept, node] of pairs) {
    if (kept) morph(kept, node);
    if (kept && kept === place) place = place.nextSibling; else old.insertBefore(kept ?? node, place);
  }
}

// Time is the server's, whatever this machine's clock says.
let skew = Number(document.body.dataset.now) - Date.now();
function setNow(ms) { skew = ms - Date.now(); }

function tick() {
  for (const element of $$("[data-until]")) {
    const left = Math.max(0, Math.ceil((element.dataset.until - Date.now() - skew) / 1000));
    const two = (number) => String(Math.floor(number)).padStart(2, "0");
    const days = left >= 172800 ? Math.floor(left / 86400) : 0;
    const hours = Math.floor(left / 3600) - days * 24;
    element.textContent = `${days ? `${days} days ` : ""}${hours}:${two(left / 60 % 60)}:${two(left % 60)}`;
  }
}

function localise(root) {
  for (const element of $$("time[data-ms]", root)) {
    const moment = new Date(Number(element.dataset.ms));
    const day = moment.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
    element.textContent = moment.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit" });
  }
}

// Shows a submission's progress in `element`, up to its verdict.
function followResult(element, address, ended) {
  const show = (html) => morphChildren(element, parse(html).body);
  const stop = listen(() => address, { result: show, done(html) { show(html); stop(); ended(); } });
  return stop;
}

let following = false;
function followOwnResult() {
  const element = $("#result[data-follow]");
  if (!element || following) return;
  following = true;
  followResult(element, element.dataset.follow, () => { following = false; refresh(); });
}

// Notices of clarifications. Each is read when it is dismissed, or when its message has been on the screen.
let title = document.title, waiting = { open: 0, notices: [] };
const readIds = () => JSON.parse(localStorage.getItem(`read ${user}`) ?? "[]");

function markRead(id) {
  localStorage.setItem(`read ${user}`, JSON.stringify([...new Set([...readIds(), id])].slice(-1000)));
  notify();
}

function notify() {
  const read = readIds(), unread = waiting.notices.filter(({ id }) => !read.includes(id));
  const count = waiting.open || unread.length;
  if ($("#unread")) Object.assign($("#unread"), { textContent: count, hidden: !count });
  if ($("#questions")) Object.assign($("#questions"), { hidden: !waiting.open, href: waiting.notices[0]?.address ?? "/" });
  document.title = count ? `(${count}) ${title}` : title;
  $("#notices").replaceChildren(...unread.slice(-1).map(({ id, address, title, text }) => make(
    "div", { className: "card" },
    make("a", { href: address }, make("b", {}, title, unread.length > 1 ? ` (and ${unread.length - 1} more)` : ""), text),
    make("button", { className: "quiet", onclick: () => markRead(id) }, "Dismiss"),
  )));
}

const onScreen = new IntersectionObserver((entries) => {
  for (const { isIntersecting, target } of entries) {
    if (isIntersecting && !document.hidden) markRead(Number(target.dataset.message));
  }
}, { rootMargin: "-24px" });

function settle() {
  tick();
  notify();
  followOwnResult();
  onScreen.disconnect();
  const read = readIds();
  for (const message of $$("[data-message]")) if (!read.includes(Number(message.dataset.message))) onScreen.observe(message);
}

localise(document);
settle();
setInterval(tick, 250);
setInterval(() => !document.hidden && ($("[data-poll]") || troubles.has("page")) && refresh(), 2000);
addEventListener("refreshed", settle);
addEventListener("storage", notify); // it was read in another tab
document.addEventListener("visibilitychange", settle);
addEventListener("pageshow", ({ persisted }) => { if (persisted) { document.body.hidden = true; location.reload(); } });
if (document.body.dataset.live) {
  listen(() => document.body.dataset.live, {
    beat: setNow,
    changed(now) { setNow(now); refresh(); },
    notices(news) { waiting = news; notify(); },
  });
}
