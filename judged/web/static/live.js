// Keeps an open page up to date. All HTML comes from the server, which has escaped it.
"use strict";

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;

// Calls handlers[event](data) for each event, and reconnects until the returned function is called.
function listen(address, handlers) {
  let socket, stopped = false, failures = 0;
  function connect() {
    if (stopped) return;
    socket = new WebSocket(location.origin.replace("http", "ws") + address());
    socket.onopen = () => { failures = 0; $("#offline").hidden = true; };
    socket.onmessage = (message) => {
      const { event, data } = JSON.parse(message.data);
      handlers[event](data);
    };
    socket.onclose = () => {
      if (stopped) return;
      if (++failures > 1) { $("#offline").hidden = false; refresh(); }
      // At random, so that a room does not come back all at once.
      setTimeout(connect, Math.min(failures, 5) * (500 + Math.random() * 1000));
    };
  }
  connect();
  return () => { stopped = true; socket.close(); };
}

// Fetches this page again and swaps its regions, keeping the focus and whatever is being typed.
let refreshes = 0;
async function refresh() {
  const turn = ++refreshes;
  const response = await fetch(location.href).catch(() => null);
  if (response?.redirected && !$("#submit")) return location.assign(response.url); // the login has ended
  if (!response?.ok) return;
  const fresh = parse(await response.text());
  if (turn !== refreshes) return;
  localise(fresh);
  const focused = document.activeElement;
  for (const region of $$("[data-region]")) {
    const next = fresh.getElementById(region.id);
    if (!next || next.isEqualNode(region)) continue;
    for (const kept of $$("[data-keep]", region)) $(`#${kept.id}`, next)?.replaceWith(kept);
    const link = region.contains(focused) && focused.getAttribute("href");
    region.replaceWith(next);
    if (link) $$("a", next).find((a) => a.getAttribute("href") === link)?.focus({ preventScroll: true });
  }
  focused.focus({ preventScroll: true });
  tick();
}

// Time is the server's, whatever this machine's clock says.
let skew = 0;
const setNow = (ms) => { skew = ms - Date.now(); tick(); };
const setClock = (html) => { $("#clock").innerHTML = html; };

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

function followResult(element, address) {
  const stop = listen(() => address, {
    result(html) { element.innerHTML = html; },
    done(html) { element.innerHTML = html; stop(); },
  });
  return stop;
}

function followContest(home) {
  const key = `read ${document.body.dataset.user} ${home}`, title = document.title;
  const reading = location.pathname === `${home}/clarifications`;
  let messages = [];
  function markRead(id) {
    localStorage.setItem(key, Math.max(id, localStorage.getItem(key)));
    notify();
  }
  function notice([id, kind, text]) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const card = make("div", { className: "card" }), link = make("a", { href: `${home}/clarifications` });
    link.append(make("b", { textContent: `New ${kind}` }), text);
    card.append(link, make("button", { className: "quiet", textContent: "Dismiss", onclick: () => markRead(id) }));
    return card;
  }
  function notify() {
    const unread = messages.filter(([id]) => id > Number(localStorage.getItem(key)));
    if (reading && !document.hidden && unread.length) return markRead(unread.at(-1)[0]);
    Object.assign($("#unread"), { textContent: unread.length, hidden: !unread.length });
    $("#notices").replaceChildren(...unread.slice(-1).map(notice));
    document.title = unread.length ? `(${unread.length}) ${title}` : title;
  }
  addEventListener("storage", notify); // it was read in another tab
  document.addEventListener("visibilitychange", notify);
  listen(() => `${home}/live`, {
    now: setNow,
    news(news) {
      messages = news.messages;
      setClock(news.clock);
      notify();
      if ($("#overview, #threads")) refresh();
    },
  });
}

function followBoard(table) {
  const body = table.tBodies[0];
  function board({ head, order, rows }) {
    table.dataset.have = "";
    table.tHead.innerHTML = head;
    const old = new Map([...body.rows].map((row) => [row.dataset.team, [row, row.offsetTop]]));
    body.replaceChildren(...order.map(([team, rank]) => {
      const row = old.get(team)?.[0] ?? document.createElement("tr");
      if (Object.hasOwn(rows, team)) row.innerHTML = `<td class="rank"></td>${rows[team]}`;
      row.dataset.team = team;
      row.classList.toggle("mine", team === table.dataset.team);
      row.cells[0].textContent = rank ?? "";
      return row;
    }));
    const moves = [...old.values()].map(([row, top]) => [row, row.isConnected && top - row.offsetTop]);
    for (const [row, distance] of calm ? [] : moves) {
      if (distance) row.animate({ transform: [`translateY(${distance}px)`, "none"] }, { duration: 700, easing: "ease" });
    }
  }
  function place(rank) {
    $("#place").hidden = !rank;
    $("#place b").textContent = rank;
  }
  listen(() => `${table.dataset.board}&have=${table.dataset.have}`, { board, place, clock: setClock, now: setNow });
}

// Nobody scrolls a projector: show one screenful after another, and start again.
function turnPage() {
  const atEnd = scrollY + innerHeight >= document.body.scrollHeight - 2;
  scrollTo({ top: atEnd ? 0 : scrollY + innerHeight * 0.8, behavior: calm ? "instant" : "smooth" });
}

localise(document);
if (document.body.dataset.now) setNow(Number(document.body.dataset.now));
setInterval(tick, 250);
setInterval(() => !document.hidden && $("[data-poll]") && getSelection().isCollapsed && refresh(), 2000);
if (document.body.dataset.contest) followContest(document.body.dataset.contest);
if ($("[data-follow]")) followResult($("#result"), $("#result").dataset.follow);
if ($("[data-board]")) followBoard($("#board"));
if ($(".projector")) setInterval(turnPage, 12000);
