// Sends forms without leaving the page, so that a refusal loses nothing that was typed. Needs live.js.
"use strict";

let stopTrial = () => {};

async function send(form, button) {
  const error = $(".error", form), data = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams(data);
  error.hidden = true;
  // The form has a field called "action", which hides the property.
  const response = await fetch(form.getAttribute("action"), { method: "POST", body }).catch(() => null);
  const answer = parse(response ? await response.text() : "");
  if (!response?.ok) {
    error.textContent = $(".error", answer)?.textContent
      ?? "The judge did not answer. If you changed the file after choosing it, choose it again.";
    error.hidden = false;
  } else if (form.id !== "submit") {
    form.reset();
    await refresh();
  } else if (data.get("action") === "submit") {
    location.assign(response.url);
  } else {
    const result = $("#result", answer), trial = $("#trial");
    stopTrial();
    trial.replaceChildren(...result.children);
    trial.scrollIntoView({ block: "nearest" });
    if (result.dataset.follow) stopTrial = followResult(trial, result.dataset.follow);
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.matches(".account")) sessionStorage.clear(); // drafts are not for the next team at this machine
  if (!form.matches("[data-send]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await send(form, event.submitter).finally(() => { form.ariaBusy = null; });
});

document.addEventListener("keydown", (event) => {
  const form = event.target.closest("form[data-send]");
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  form.requestSubmit($(event.target.name === "input" ? "[value=input]" : ".primary", form));
});

document.addEventListener("click", async ({ target }) => {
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

function prepareSubmitting({ files, source, language, problem }) {
  const draft = `draft ${document.body.dataset.user} ${problem.value}`;
  const offered = (id) => [...language.options].find((option) => option.value === id);
  function chosen() {
    const names = [...files.files].map((file) => file.name);
    $("#unchoose").hidden = !names.length;
    if (!source) return;
    source.disabled = $("#paste").hidden = names.length > 0;
    const fits = (option) => option.dataset.extensions?.split(" ").some((end) => names.some((name) => name.endsWith(end)));
    if (names.length && !fits(language.selectedOptions[0])) language.value = "";
  }
  files.onchange = chosen;
  $("#unchoose").onclick = () => { files.value = ""; chosen(); files.focus(); };
  if (source) {
    source.value ||= sessionStorage.getItem(draft) ?? "";
    source.oninput = () => sessionStorage.setItem(draft, source.value);
    const only = language.length === 2 ? language[1] : null;
    language.value = (offered(localStorage.getItem("language")) ?? only)?.value ?? "";
    language.onchange = () => localStorage.setItem("language", language.value);
  }
  chosen();
}

if ($("#submit")) prepareSubmitting($("#submit").elements);
