// The scoreboard: following it, showing it on a projector, and the reveal. Needs live.js.
"use strict";

const table = $("#board"), rows = table.tBodies[0], sheet = table.parentElement;

// Runs `change`, and has the rows glide from where they were to where they now are.
function glide(change) {
  const tops = [...rows.rows].map((row) => [row, row.offsetTop]);
  change();
  const moves = tops.map(([row, top]) => [row, row.isConnected && top - row.offsetTop]);
  for (const [row, distance] of calm ? [] : moves) {
    if (distance) row.animate({ transform: [`translateY(${distance}px)`, "none"] }, { duration: 700, easing: "ease" });
  }
}

const draw = (row, cells) => { row.innerHTML = `<td class="rank"></td>${cells}`; };

// A projector cannot be scrolled sideways, so the letters shrink until every column fits.
function fit() {
  if (!$(".projector")) return;
  table.style.fontSize = "";
  for (let size = parseFloat(getComputedStyle(table).fontSize); sheet.scrollWidth > sheet.clientWidth && size > 5;) {
    table.style.fontSize = `${size *= 0.93}px`;
  }
}

function follow() {
  listen(() => `${table.dataset.board}&have=${table.dataset.have}`, {
    board({ head, order, rows: changed }) {
      table.dataset.have = "";
      table.tHead.innerHTML = head;
      const old = new Map([...rows.rows].map((row) => [row.dataset.team, row]));
      glide(() => rows.replaceChildren(...order.map(([team, rank]) => {
        const row = old.get(team) ?? make("tr");
        if (Object.hasOwn(changed, team)) draw(row, changed[team]);
        row.dataset.team = team;
        row.classList.toggle("mine", team === table.dataset.team);
        row.cells[0].textContent = rank ?? "";
        return row;
      })));
      fit();
    },
    place([team, rank]) {
      table.dataset.team = team ?? "";
      for (const row of rows.rows) row.classList.toggle("mine", row.dataset.team === team);
      $("#place").hidden = !rank;
      $("#place b").textContent = rank;
    },
  });
  // Nobody scrolls a projector: show one screenful after another, and start again.
  if ($(".projector")) setInterval(() => {
    const atEnd = sheet.scrollTop + sheet.clientHeight >= sheet.scrollHeight - 2;
    sheet.scrollTo({ top: atEnd ? 0 : sheet.scrollTop + sheet.clientHeight * 0.8, behavior: calm ? "instant" : "smooth" });
  }, 12000);
}

// Each step either redraws a row and moves it to `place`, or leaves a row final, with its awards.
// Rows with the same `standing` share a rank, and one with none has no rank.
function reveal({ standings, steps }) {
  const teams = new Map([...rows.rows].map((row) => [row.dataset.team, row])), undone = [];
  const standing = new Map(Object.entries(standings));
  function put({ team, cells, place, standing: now }) {
    const row = teams.get(team), was = { team, cells: [...row.cells].slice(1).map((cell) => cell.outerHTML).join(""), place: row.sectionRowIndex, standing: standing.get(team) };
    if (cells) glide(() => {
      draw(row, cells);
      standing.set(team, now);
      row.remove();
      rows.insertBefore(row, rows.rows[place] ?? null);
    });
    return was;
  }
  function show() {
    let ahead = 0, rank, above;
    for (const row of rows.rows) {
      const own = standing.get(row.dataset.team);
      if (own) { ahead++; if (own !== above) [rank, above] = [ahead, own]; }
      row.cells[0].textContent = own ? rank : "";
    }
    const last = steps[undone.length - 1], awards = last?.awards ?? [], next = awards.length ? last : steps[undone.length];
    for (const [team, row] of teams) row.classList.toggle("mine", team === next?.team);
    const row = teams.get(next?.team) ?? rows.rows[0];
    if (row) sheet.scrollTo({ top: row.offsetTop - sheet.clientHeight * 0.7, behavior: calm ? "instant" : "smooth" });
    $("#award").hidden = !awards.length;
    if (awards.length) $("#award").replaceChildren(make("h2", {}, $("bdi", row).textContent), ...awards.map((words) => make("p", {}, words)));
    if (undone.length) $("#keys").textContent = undone.length === steps.length ? "Final standings" : "";
  }
  function step(forwards) {
    if (forwards && undone.length < steps.length) undone.push(put(steps[undone.length]));
    if (!forwards && undone.length) put(undone.pop());
    show();
  }
  const FORWARDS = { " ": true, ArrowRight: true, PageDown: true, Enter: true, ArrowLeft: false, PageUp: false, Backspace: false };
  document.onkeydown = (event) => {
    if (!Object.hasOwn(FORWARDS, event.key)) return;
    event.preventDefault();
    step(FORWARDS[event.key]);
  };
  sheet.onclick = () => step(true);
  addEventListener("refreshed", () => { $("#outdated").hidden = $("#outdated").dataset.version === table.dataset.version; });
  show();
}

fit();
addEventListener("resize", fit);
if ($("#steps")) reveal(JSON.parse($("#steps").textContent)); else follow();
