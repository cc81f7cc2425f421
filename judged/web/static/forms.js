// Sends forms without leaving the page, and keeps drafts, so that nothing typed is lost. Needs live.js.
"use strict";

// A draft lasts as long as the tab, and belongs to whoever typed it: the next login here finds none.
const draftKey = (form) => `${user}\n${location.pathname}\n${form.getAttribute("id")}`;
const typedFields = (form) => $$("textarea, select, input:not([type=hidden], [type=file], [type=password])", form);
const draftOf = (form) => JSON.stringify(Object.fromEntries(typedFields(form).map((field) => [field.name, field.value])));
const restored = new WeakSet();

function saveDraft(form) {
  try { sessionStorage.setItem(draftKey(form), draftOf(form)); } catch { /* it is too large to keep */ }
}

function restoreDrafts() {
  for (const form of $$("form[data-send]").filter((form) => !restored.has(form))) {
    restored.add(form);
    const values = JSON.parse(sessionStorage.getItem(draftKey(form)) ?? "{}");
    for (const field of typedFields(form)) {
      if (!Object.hasOwn(values, field.name)) continue;
      field.value = values[field.name];
      if (field.value) field.closest("details")?.setAttribute("open", "");
    }
    form.dispatchEvent(new Event("restored", { bubbles: true }));
  }
}

// The key stays the same until the judge has answered, so what is sent again after a lost reply counts once.
const keys = new WeakMap();

async function send(form, button) {
  const data = new FormData(form, button), error = $(".error", form), outcome = $(".outcome", form);
  if (!keys.has(form)) keys.set(form, crypto.getRandomValues(new Uint32Array(3)).join("-"));
  data.set("key", keys.get(form));
  const request = data.has("package")
    ? { body: data.get("package"), headers: { "Content-Type": "application/zip", "X-CSRF": data.get("csrf") } }
    : { body: form.getAttribute("enctype") ? data : new URLSearchParams(data) };
  error.hidden = outcome.hidden = true;
  const sent = draftOf(form);
  let response, answer;
  try {
    // A form's fields hide its properties, so these are read as attributes.
    response = await fetch(button?.getAttribute("formaction") ?? form.getAttribute("action"), { method: "POST", ...request });
    answer = parse(await response.text());
  } catch { /* the error below says so */ }
  if (!answer || !response.ok) {
    error.textContent = answer?.querySelector(".error")?.textContent
      ?? "The judge did not answer. Send it again; if you changed a file after choosing it, choose it again.";
    error.hidden = false;
    return;
  }
  keys.delete(form);
  if (data.has("action") && data.get("action") !== "submit") return showSampleRun($("#result", answer));
  if (response.redirected) return location.assign(response.url);
  outcome.textContent = $(".outcome", answer).textContent;
  outcome.hidden = !outcome.textContent;
  if (draftOf(form) === sent) { // or more was typed while it was on its way
    form.reset();
    sessionStorage.removeItem(draftKey(form));
  }
  refresh(); // not awaited: while changes keep coming it does not end, and the form would stay busy
}

let stopSampleRun = () => {};
function showSampleRun(result) {
  const place = $("#sample-run"), look = () => place.scrollIntoView({ block: "nearest" });
  stopSampleRun();
  place.replaceChildren(...result.children);
  look();
  if (result.dataset.follow) stopSampleRun = followResult(place, result.dataset.follow, look);
}

function forget() {
  sessionStorage.clear();
  for (const form of $$("form[data-send]")) form.reset();
}

document.addEventListener("submit", async (event) => {
  const form = event.target, question = event.submitter?.dataset.confirm;
  if (form.matches(".account")) {
    forget();
    localStorage.setItem("logout", Date.now());
  }
  if (!form.matches("[data-send]")) return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy") || (question && !confirm(question))) return;
  form.setAttribute("aria-busy", "true");
  await send(form, event.submitter).finally(() => form.removeAttribute("aria-busy"));
});

addEventListener("storage", ({ key }) => { // somebody has logged out in another tab
  if (key !== "logout") return;
  forget();
  if (user) location.assign("/login");
});

document.addEventListener("input", ({ target }) => target.form?.matches("[data-send]") && saveDraft(target.form));

document.addEventListener("keydown", (event) => {
  const form = event.target.closest("form[data-send]");
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  form.requestSubmit($(event.target.name === "input" ? "[value=input]" : ".buttons button", form));
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const text = $("pre", target.closest(".pane")).textContent;
  // Over plain HTTP, as in many labs, there is no navigator.clipboard.
  document.addEventListener("copy", (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }, { once: true });
  target.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
  setTimeout(() => { target.textContent = "Copy"; }, 1500);
});

for (const key of Object.keys(sessionStorage)) if (user && !key.startsWith(`${user}\n`)) sessionStorage.removeItem(key);
addEventListener("DOMContentLoaded", restoreDrafts);
addEventListener("refreshed", restoreDrafts);
