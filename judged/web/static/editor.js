// The form that submits: its editor, its chosen files, and compiler messages that lead to their line.
"use strict";

const INDENT = "    ";

// Typing through the browser's own command keeps its undo history.
function replaceText(area, start, end, text) {
  area.setSelectionRange(start, end);
  if (text || start !== end) document.execCommand(text ? "insertText" : "delete", false, text);
}

const lineStart = (area, at) => area.value.slice(0, at).lastIndexOf("\n") + 1;

function indent(area, outwards) {
  const { selectionStart: start, selectionEnd: end, value } = area, first = lineStart(area, start);
  const unit = /^\t/m.test(value) ? "\t" : INDENT;
  if (start === end && !outwards) return replaceText(area, start, end, unit.slice((start - first) % unit.length));
  const next = value.indexOf("\n", end - (end > start)), last = next < 0 ? value.length : next;
  const lines = value.slice(first, last);
  const moved = outwards ? lines.replace(/^(\t| {1,4})/gm, "") : lines.replace(/^(?=.)/gm, unit);
  if (moved === lines) return;
  replaceText(area, first, last, moved);
  const caret = Math.max(first, start + moved.length - lines.length);
  area.setSelectionRange(start === end ? caret : first, start === end ? caret : first + moved.length);
}

// Handles a key, and returns false if it is the browser's to handle.
function edit(area, { key, shiftKey }) {
  const { selectionStart: start, selectionEnd: end, value } = area;
  const before = value.slice(lineStart(area, start), start), margin = before.match(/^[ \t]*/)[0];
  if (key === "Tab") indent(area, shiftKey);
  else if (key === "Enter") {
    const deeper = /[:{([]\s*$/.test(before) ? (/^\t/m.test(value) ? "\t" : INDENT) : "";
    replaceText(area, start, end, `\n${margin}${deeper}`);
  } else if (start !== end || !before || before !== margin) return false;
  else if (key === "}") replaceText(area, start - margin.match(/(\t| {1,4})$/)[0].length, end, "}");
  else if (key === "Backspace" && !margin.includes("\t")) replaceText(area, start - (margin.length % 4 || 4), end, "");
  else return false;
  return true;
}

function prepareEditor(area) {
  const numbers = $(".numbers", area.parentElement);
  let escaped = false;
  function number() {
    const count = area.value.split("\n").length;
    if (numbers.dataset.count !== String(count)) {
      numbers.dataset.count = count;
      numbers.textContent = Array.from({ length: count }, (_, index) => index + 1).join("\n");
    }
    numbers.scrollTop = area.scrollTop;
  }
  area.oninput = area.onscroll = number;
  area.onkeydown = (event) => {
    const leaving = escaped && event.key === "Tab";
    if (event.key !== "Shift") escaped = event.key === "Escape";
    if (leaving || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (edit(area, event)) event.preventDefault();
  };
  number();
}

// Choosing files adds to those chosen before.
function prepareFiles({ files, source, language }) {
  const chosen = new Map();
  function show() {
    const all = new DataTransfer(), names = [...chosen.keys()];
    for (const file of chosen.values()) all.items.add(file);
    files.files = all.files;
    $("#chosen").replaceChildren(...names.map((name) => make("li", {}, name, make("button", {
      type: "button", className: "quiet", ariaLabel: `Remove ${name}`, onclick() { chosen.delete(name); show(); files.focus(); },
    }, "Remove"))));
    if (!source) return;
    source.disabled = $("#paste").hidden = names.length > 0;
    const fits = (option) => option.dataset.extensions?.split(" ").some((end) => names.some((name) => name.endsWith(end)));
    if (names.length && !fits(language.selectedOptions[0])) language.value = "";
  }
  files.onchange = () => {
    for (const file of files.files) chosen.set(file.name, file);
    show();
  };
  files.onchange();
}

// The chosen language's starter code fills an editor that is empty, or holds starter code as it was given.
function offerStarter({ source, language }) {
  const starters = [...language.options].map((option) => option.dataset.starter ?? "");
  if (!language.value || (source.value.trim() && !starters.includes(source.value))) return;
  source.value = starters[language.selectedIndex];
  source.oninput();
}

function prepareForm({ elements }) {
  const { source, language } = elements;
  if (source) {
    const usual = [...language.options].find((option) => option.value === localStorage.getItem(`language ${user}`));
    const first = $("[data-starter]", language) ?? language[language.length === 2 ? 1 : 0];
    if (!source.value) language.value = (usual ?? first).value;
    language.onchange = () => localStorage.setItem(`language ${user}`, language.value);
    language.oninput = () => offerStarter(elements); // before the draft is saved
    prepareEditor(source);
    offerStarter(elements);
  }
  prepareFiles(elements);
}

function goToLine(file, line) {
  const area = $("#paste:not([hidden]) textarea");
  const listing = $$(".source").find((pane) => pane.dataset.file === file) ?? $(".source");
  const text = area ?? $("pre", listing ?? document.createElement("p"));
  if (!text) return;
  const height = parseFloat(getComputedStyle(text).lineHeight);
  if (area) {
    const lines = area.value.split("\n"), start = lines.slice(0, line - 1).join("\n").length + (line > 1);
    area.focus();
    area.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
    area.scrollTop = (line - 1) * height - area.clientHeight / 2;
  } else {
    text.style.setProperty("--line-top", `${(line - 1) * height}px`);
    scrollBy({ top: text.getBoundingClientRect().top + line * height - innerHeight / 2 });
  }
}

document.addEventListener("restored", ({ target }) => target.matches("#submit") && prepareForm(target));
document.addEventListener("click", (event) => {
  const { file, line } = event.target.dataset;
  if (line) { event.preventDefault(); goToLine(file, Number(line)); }
});
