// The entry point: binds the buttons and keys, then opens the trace or the editor from the embedded data.

const KEY_NAMES = { ArrowRight: "→", ArrowLeft: "←", ArrowDown: "↓", ArrowUp: "↑", " ": "Space" };
const VIEW_KEYS = { e: "editor", s: "stepper", w: "overview" };

const pageData = JSON.parse(getById("data").textContent);
const editor = pageData.editor && new Editor(pageData.editor, openTrace);
let player, currentView;

// Switches to the view `name`. In `spacebound play`, a trace is recorded on demand.
function showView(name) {
  if (name === "editor" && !editor) return;
  if (name !== "editor" && !player) {
    editor.recordTrace(name);
    return;
  }
  const entersEditor = name === "editor" && currentView !== "editor";
  currentView = name;
  tabStorage.set("view", name);
  for (const button of document.querySelectorAll("[data-view]:not([hidden])")) {
    getById(button.dataset.view).hidden = button.dataset.view !== name;
    button.setAttribute("aria-current", button.dataset.view === name);
  }
  document.body.classList.toggle("editing", name === "editor");
  if (entersEditor) editor.focus();
  player?.pause();
  player?.render();
}

// Opens `trace` in the view `name`. If `trace` is undefined, closes the current trace.
function openTrace(trace, name) {
  player?.pause();
  player = trace && new Player(trace, editor && recordFrom);
  if (trace) return showView(name);
  for (const id of ["sizes", "headline"]) getById(id).textContent = "";
  return currentView === "editor" || showView("editor");
}

// Records a trace from `step`, then calls `action` on the new player.
async function recordFrom(step, action) {
  if (await editor.recordTrace("stepper", String(step))) dispatchAction(action);
}

// Many keyboard layouts need AltGr or Option to type a bracket, so Alt does not count as a modifier for those.
const hasModifier = ({ key, ctrlKey, metaKey, altKey }) =>
  metaKey || ((ctrlKey || altKey) && !(altKey && "[]".includes(key)));

function dispatchAction(action) {
  action(player);
  player?.render();
}

for (const [id, keys, help, action] of CONTROLS) {
  if (id) getById(id).onclick = () => dispatchAction(action);
  const keyNames = keys.map((key) => KEY_NAMES[key] ?? (key.length > 1 ? key : key.toUpperCase())).join(" or ");
  getById("key-table").append(
    createElement("tr", "", createElement("td", "", keyNames), createElement("td", "", help)),
  );
}
for (const button of document.querySelectorAll("[data-view]")) button.onclick = () => showView(button.dataset.view);
for (const pane of document.querySelectorAll("#stepper section")) {
  const button = createElement("button", "enlarge", "↗");
  button.title = "Enlarge this pane, or put it back (Escape)";
  button.onclick = () =>
    dispatchAction(() =>
      setExclusiveClass(getById("stepper"), "enlarged", pane.classList.contains("enlarged") ? [] : [pane]),
    );
  pane.firstElementChild.append(button);
}
getById("show-keys").onclick = () => getById("keys").showModal();
getById("keys").onclose = () => getById("show-keys").blur();
getById("speed").oninput = () => player.render();
getById("step").onfocus = (event) => event.target.select();
getById("step").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "Escape") return;
  const step = parseStep(event.target.value);
  event.target.blur();
  if (event.key === "Enter" && step !== undefined) player.visitStep(step);
  else if (event.key === "Enter") player.pendingWarning = "A step is a whole number, such as 5000 or 10**18.";
  player.render();
});

// Blur a control after mouse use, so that keyboard shortcuts reach the page.
addEventListener("click", (event) => event.detail && event.target.closest("button, [type=range]")?.blur());
addEventListener("change", (event) => event.target.matches("#stepper select") && event.target.blur());
addEventListener("resize", () => player?.render());
addEventListener("keydown", (event) => {
  if (editor?.handleShortcut(event)) return event.preventDefault();
  // Letters are not shortcuts in the editor. A <select> fires no key events while open, and needs only Space to open.
  const isTyping =
    currentView === "editor" ||
    event.target.matches("input") ||
    (event.key === " " && event.target.matches("button, select"));
  if (isTyping || hasModifier(event) || getById("keys").open) return undefined;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const control = currentView === "stepper" && CONTROLS.find(([, keys]) => keys.includes(key));
  if (control && event.target.matches("select")) event.target.blur();
  if (control) dispatchAction(control[3]);
  else if (key in VIEW_KEYS) showView(VIEW_KEYS[key]);
  else if (key === "?") getById("keys").showModal();
  else if (key === "Escape" && player) dispatchAction(() => setExclusiveClass(getById("stepper"), "enlarged", []));
  else return undefined;
  return event.preventDefault();
});

if (editor) editor.openProject();
else openTrace(pageData.trace, "stepper");
