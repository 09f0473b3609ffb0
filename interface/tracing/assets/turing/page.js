// Draws the Turing machine's configuration at the current move, and binds the controls.

const trace = JSON.parse(getById("data").textContent).trace;
const replays = trace.windows.map((recordedWindow) => new Replay(trace, recordedWindow));
let replay = replays.find((candidate) => candidate.first === trace.firstMove);
let playbackTimer = null;

const CELL_WIDTH_REM = 1.7;
// The first visible cell of each tape. A tape scrolls only when its head nears an edge.
const firstVisibleCells = trace.roles.map(() => null);

function drawTape(tape, index, visibleCellCount) {
  const margin = Math.min(3, visibleCellCount >> 2);
  const offset = tape.head - firstVisibleCells[index];
  if (firstVisibleCells[index] === null || offset < margin || offset >= visibleCellCount - margin) {
    firstVisibleCells[index] =
      tape.head -
      (firstVisibleCells[index] === null && replay.move === 0 ? visibleCellCount >> 3 : visibleCellCount >> 1);
  }
  const cellNodes = Array.from({ length: visibleCellCount }, (_, column) => {
    const cell = firstVisibleCells[index] + column;
    const symbol = replay.getSymbol(tape, cell);
    const cellNode = createSpan("square", symbol === trace.blank ? "" : symbol);
    cellNode.classList.toggle("charged", tape.low <= cell && cell <= tape.high);
    cellNode.classList.toggle("head", cell === tape.head);
    cellNode.title = `cell ${cell}`;
    return cellNode;
  });
  const chargeText = tape.charged ? formatQuantity(tape.high - tape.low + 1, "cell") : "not charged";
  const name = createElement(
    "div",
    "tape-name",
    `${index + 1} · ${trace.roles[index]}`,
    createElement("small", "", chargeText),
  );
  return [name, createElement("div", "squares", ...cellNodes)];
}

function drawRules() {
  const rows = replay.state.rules.map(([action, , target], index) =>
    createElement(
      "div",
      index === replay.nextRule ? "rule current" : "rule",
      `${trace.actions[action].text}  ${target}`,
    ),
  );
  getById("state-name").textContent = replay.state.name;
  setChildren(getById("rules"), rows.length ? rows : [createElement("p", "empty", "No rules: the run ends here.")]);
  scrollToChild(getById("rules"), rows[replay.nextRule]);
}

// The rows of the source lines that the recorded moves execute, keyed by "file:line".
const formatLineKey = ({ file, line }) => `${file}:${line}`;
const rowsByLineKey = new Map();

function drawSourceLines() {
  const rows = [];
  let file = null;
  for (const origin of [...trace.origins].sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line)) {
    if (rowsByLineKey.has(formatLineKey(origin))) continue;
    if (origin.file !== file) rows.push(createElement("div", "heading", (file = origin.file)));
    rows.push(createElement("div", "row", createSpan("gutter", origin.line), createSpan("words", origin.source)));
    rowsByLineKey.set(formatLineKey(origin), rows.at(-1));
  }
  setChildren(getById("lines"), rows);
}

function drawOrigin() {
  const origin = trace.origins[replay.state.origin];
  const row = origin && rowsByLineKey.get(formatLineKey(origin));
  getById("instruction-text").textContent = origin?.instruction ?? "";
  setExclusiveClass(getById("lines"), "current", [row]);
  scrollToChild(getById("lines"), row);
}

function draw() {
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const visibleCellCount = Math.max(9, Math.floor((getById("tapes").clientWidth / rem - 10) / CELL_WIDTH_REM));
  setChildren(
    getById("tapes"),
    replay.tapes.flatMap((tape, index) => drawTape(tape, index, visibleCellCount)),
  );
  getById("cells").textContent =
    `${formatQuantity(replay.visitedCellCount, "cell")} visited on work tapes, shown in blue`;
  drawRules();
  drawOrigin();
  getById("step").value = formatGrouped(replay.move);
  Object.assign(getById("position"), { min: replay.first, max: replay.last, value: replay.move });
  const isLastMove = replay.move === trace.moves;
  const rangeText = `Moves ${formatGrouped(replay.first)} to ${formatGrouped(replay.last)} of ${formatGrouped(trace.moves)}.`;
  getById("status").textContent = isLastMove ? `The run ends here: ${trace.ending}` : rangeText;
  getById("status").classList.toggle("alarm", isLastMove && trace.trapped);
}

// Seeks to `move` or, if it was not recorded, to the nearest recorded move in the same direction.
function goTo(move) {
  const nextReplay =
    move > replay.move
      ? replays.find((candidate) => candidate.first > move)
      : replays.findLast((candidate) => candidate.last < move);
  replay =
    [replay, ...replays].find((candidate) => candidate.contains(move)) ??
    nextReplay ??
    (move > replay.move ? replays.at(-1) : replays[0]);
  replay.goTo(move);
  draw();
}

function stepUntilChange(direction, getKey) {
  if (!replay.contains(replay.move + direction)) return goTo(replay.move + direction);
  replay.stepUntilChange(direction, getKey);
  draw();
}

function togglePlay() {
  clearTimeout(playbackTimer);
  playbackTimer = playbackTimer === null ? setTimeout(advancePlayback) : null;
  getById("play").textContent = playbackTimer === null ? "Play" : "Pause";
}

function advancePlayback() {
  if (replay.move === replay.last) return togglePlay();
  const movesPerSecond = 3 ** getById("speed").value;
  goTo(Math.min(replay.last, replay.move + Math.ceil(movesPerSecond / 30)));
  playbackTimer = setTimeout(advancePlayback, 1000 / Math.min(movesPerSecond, 30));
}

const CONTROLS = [
  ["first", "Home", () => goTo(replays[0].first)],
  ["last", "End", () => goTo(Math.max(...replays.map((candidate) => candidate.last)))],
  ["peak", "p", () => goTo(trace.peakMove)],
  ["move-back", "ArrowLeft", () => goTo(replay.move - 1)],
  ["move", "ArrowRight", () => goTo(replay.move + 1)],
  ["state-back", "ArrowUp", () => stepUntilChange(-1, (state) => state)],
  ["state", "ArrowDown", () => stepUntilChange(1, (state) => state)],
  ["instruction-back", "PageUp", () => stepUntilChange(-1, (state) => state.origin ?? state)],
  ["instruction", "PageDown", () => stepUntilChange(1, (state) => state.origin ?? state)],
  ["play", " ", togglePlay],
];

for (const [id, , action] of CONTROLS) getById(id).onclick = action;
addEventListener("keydown", (event) => {
  const control = CONTROLS.find(([, key]) => key.toLowerCase() === event.key.toLowerCase());
  if (!control || event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  control[2]();
});
addEventListener("resize", draw);
getById("position").oninput = (event) => goTo(Number(event.target.value));
getById("step").onchange = (event) => goTo(Number(event.target.value.replace(/\D/g, "")));

getById("title").textContent = trace.title;
getById("sizes").textContent = trace.sizes;
getById("headline").textContent =
  `${formatQuantity(trace.peakCells, "cell")} at the peak · ${formatQuantity(trace.moves, "move")} · ${trace.ending}`;
getById("report").textContent = trace.report;
getById("peak").disabled = !replays.some((candidate) => candidate.contains(trace.peakMove));
getById("machine").classList.toggle("plain", !trace.origins.length);
setChildren(
  getById("left-out"),
  trace.leftOut.map((note) => createElement("li", "", note)),
);
drawSourceLines();
draw();
