import { WORDS } from "./words.js";

const $ = (id) => document.getElementById(id);
const LONG_TEXT = 200, LONGEST_EXPLAINED = 200, OTHER_WORDINGS = 3;
let language = localStorage.language in WORDS ? localStorage.language : navigator.language.startsWith("zh") ? "zh" : "en";
let settings, targetsOf, timer, isComposing = false;
// Aborted whenever the text or the languages change, so that no answer to an older question is shown.
let question = new AbortController(), upload = new AbortController();

const say = (name, value) => WORDS[language][name].replace("{}", () => value);
const nameOf = (code) => new Intl.DisplayNames([language], { type: "language" }).of(code);
const chosen = () => ({ source: $("source").value, target: $("target").value, api_key: $("key").value });

function tell(text = "") {
  $("message").textContent = text;
  $("message").hidden = !text;
}

function report(error) {
  if (error.name !== "AbortError") tell(error instanceof TypeError ? say("offline") : error.message);
}

async function ask(path, body, signal) {
  const sent = body instanceof FormData ? { body } : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(path, { signal, ...(body && { method: "POST", ...sent }) });
  const answer = await response.json().catch(() => { throw new TypeError(); });
  signal?.throwIfAborted();
  if (response.ok) return answer;
  if (response.status === 429) throw new Error(say("busy"));
  throw new Error(/API key|api_key/.test(answer.error) ? say($("key").value ? "wrongKey" : "noKey") : say("refused", answer.error));
}

function showWords() {
  document.documentElement.lang = language;
  for (const each of document.querySelectorAll("[data-text]")) each.textContent = say(each.dataset.text, each.dataset.value);
  for (const each of document.querySelectorAll("[data-label]")) each.setAttribute("aria-label", say(each.dataset.label));
  $("text").placeholder = say($("text").dataset.placeholder);
}

function showLanguages(source, target) {
  const fill = (select, codes, code) => {
    select.replaceChildren(...codes.map((each) => new Option(nameOf(each), each)));
    select.value = codes.includes(code) ? code : codes[0];
  };
  // Either script of Chinese is read, so the source has one entry for it.
  fill($("source"), [...targetsOf.keys()].filter((code) => targetsOf.get(code).length && !code.startsWith("zh-")), source);
  fill($("target"), targetsOf.get($("source").value).filter((code) => code !== "zh-Hans"), target);
  $("swap").disabled = !targetsOf.get($("target").value).includes($("source").value);
  $("swap").title = say($("swap").disabled ? "noSwap" : "swap");
}

function showTranslation(text, isBusy = false) {
  $("translation").textContent = text;
  $("translation").lang = $("target").value;
  $("translation").setAttribute("aria-busy", isBusy);
  for (const id of ["copy", "more", "explain"]) $(id).disabled = !text;
}

function changed() {
  const text = $("text").value, length = [...text].length;
  question.abort();
  question = new AbortController();
  clearTimeout(timer);
  tell(length > settings.charLimit ? say("tooLong", settings.charLimit.toLocaleString()) : "");
  const isAsked = Boolean(text.trim()) && length <= settings.charLimit;
  showTranslation("", isAsked);
  $("others").hidden = true;
  $("clear").disabled = !text;
  $("count").textContent = length ? length.toLocaleString() : "";
  document.body.classList.toggle("long", length > LONG_TEXT);
  if (isAsked && !isComposing) timer = setTimeout(translate, settings.frontendTimeout, question.signal);
}

async function translate(signal) {
  const q = $("text").value;
  try {
    const { translatedText } = await ask("translate", { q, ...chosen() }, signal);
    showTranslation(translatedText);
    if (translatedText === q && /\p{L}{2}/u.test(q)) tell(say("otherSource", nameOf($("source").value)));
  } catch (error) {
    if (signal.aborted) return;
    showTranslation("");
    report(error);
  }
}

async function showOthers() {
  const body = { q: $("text").value, alternatives: OTHER_WORDINGS, ...chosen() };
  const { translatedText, alternatives } = await ask("translate", body, question.signal);
  showTranslation(translatedText);
  $("wordings").replaceChildren(...alternatives.map((text) => {
    const item = document.createElement("li"), button = item.appendChild(document.createElement("button"));
    button.textContent = text;
    button.onclick = () => {
      const shown = $("translation").textContent;
      showTranslation(button.textContent);
      button.textContent = shown;
    };
    return item;
  }));
  $("others").hidden = !alternatives.length;
  tell(alternatives.length ? "" : say("noOthers"));
}

async function copy() {
  try {
    await navigator.clipboard.writeText($("translation").textContent);
    $("copy").textContent = say("copied");
    setTimeout(() => ($("copy").textContent = say("copy")), 1500);
  } catch {
    // Over plain HTTP, only localhost has a clipboard.
    getSelection().selectAllChildren($("translation"));
    tell(say("copyByHand"));
  }
}

async function explain() {
  const { value, selectionStart, selectionEnd } = $("text");
  const q = value.slice(selectionStart, selectionEnd).trim() || value;
  if (q.length > LONGEST_EXPLAINED) return tell(say("tooLongToExplain"));
  const tab = open();  // A browser allows this only during the click.
  if (!tab) return tell(say("popUp"));
  tab.opener = null;
  tab.document.body.textContent = say("explaining");
  try {
    tab.location = (await ask("explain", { q, ...chosen() })).url;
  } catch (error) {
    tab.close();
    throw error;
  }
}

async function translateFile(file) {
  const suffixes = settings.supportedFilesFormat;
  upload.abort();
  $("job").hidden = true;
  if (!suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix))) return tell(say("fileKind", suffixes.join(" ")));
  if (file.size > settings.fileSizeLimit) return tell(say("fileTooLarge", settings.fileSizeLimit / 1e6));
  const { signal } = (upload = new AbortController());
  const body = new FormData(), job = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (const [name, value] of Object.entries({ ...chosen(), job, file })) body.append(name, value);
  tell();
  showJob("working", file.name);
  $("progress").removeAttribute("value");
  const showProgress = ({ done }) => done && ($("progress").value = done);
  const polling = setInterval(() => ask(`progress/${job}`, null, signal).then(showProgress, () => {}), 400);
  try {
    const { translatedFileUrl, warnings } = await ask("translate_file", body, signal);
    $("download").href = translatedFileUrl;
    tell(warnings.join(" "));
    showJob("finished", file.name);
    $("download").click();
  } catch (error) {
    if (upload.signal === signal) $("job").hidden = true;
    throw error;
  } finally {
    clearInterval(polling);
  }
}

function showJob(state, name) {
  $("job").hidden = false;
  Object.assign($("job-state").dataset, { text: state, value: name });
  $("job-state").textContent = say(state, name);
  $("progress").hidden = $("cancel").hidden = state === "finished";
  $("download").hidden = state !== "finished";
}

function listen() {
  const on = (target, type, action) => target.addEventListener(type, async (event) => {
    try { await action(event); } catch (error) { report(error); }
  });
  const choose = (source, target) => { showLanguages(source, target); changed(); };
  on($("text"), "input", changed);
  on($("text"), "compositionstart", () => { isComposing = true; changed(); });
  on($("text"), "compositionend", () => { isComposing = false; changed(); });
  on($("key"), "input", changed);
  for (const id of ["source", "target"]) on($(id), "change", () => choose($("source").value, $("target").value));
  on($("swap"), "click", () => {
    $("text").value = $("translation").textContent || $("text").value;
    choose($("target").value.split("-")[0], $("source").value);
  });
  on($("clear"), "click", () => { $("text").value = ""; $("text").focus(); changed(); });
  on($("more"), "click", showOthers);
  on($("copy"), "click", copy);
  on($("explain"), "click", explain);
  on($("choose"), "click", () => $("file").click());
  on($("cancel"), "click", () => upload.abort());
  on($("file"), "change", () => {
    const [file] = $("file").files;
    $("file").value = "";
    return file && translateFile(file);
  });
  on($("language"), "click", () => {
    localStorage.language = language = language === "zh" ? "en" : "zh";
    showWords();
    choose($("source").value, $("target").value);
  });
  for (const type of ["dragover", "dragleave", "drop"]) on(document, type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    return type === "drop" && translateFile(event.dataTransfer.files[0]);
  });
}

showWords();
try {
  let languages;
  [settings, languages] = await Promise.all([ask("frontend/settings"), ask("languages")]);
  targetsOf = new Map(languages.map(({ code, targets }) => [code, targets]));
  $("locked").hidden = !settings.keyRequired;
  $("file").accept = settings.supportedFilesFormat.join(",");
  showLanguages(settings.language.source.code, settings.language.target.code);
  listen();
  changed();
} catch (error) {
  report(error);
}
