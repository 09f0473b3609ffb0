// The source and RAM listing panes, linked by line. A line key is "file:line", where file is the file's index.

class CodePanes {
  // `onBreakpointChange(text)` receives a status message after each attempt to toggle a breakpoint.
  constructor(program, breakpoints, onBreakpointChange) {
    this.onBreakpointChange = onBreakpointChange;
    this.program = program;
    this.breakpoints = breakpoints;
    this.source = getById("source");
    this.listing = getById("listing");
    this.rowsByLineKey = new Map();
    this.drawListing();
    setChildren(
      getById("file"),
      program.files.map((file, index) => new Option(file.name, index)),
    );
    getById("file").onchange = (event) => this.showFile(Number(event.target.value));
    this.source.onclick = this.listing.onclick = (event) => this.handleClick(event);
    this.source.onmouseover = this.listing.onmouseover = (event) =>
      this.highlightLine(event.target.closest(".row")?.dataset.lineKey);
    this.source.onmouseleave = this.listing.onmouseleave = () => this.highlightLine();
  }

  createRow(lineKey, gutterNumber, content) {
    const row = createElement("div", "row", createSpan("gutter", gutterNumber), content);
    row.dataset.lineKey = lineKey;
    row.style.setProperty("--hue", Number(lineKey.split(":")[1]) * 83);
    row.classList.toggle("striped", this.rowsByLineKey.has(lineKey));
    row.classList.toggle("breakpoint", this.breakpoints.has(lineKey));
    return row;
  }

  drawListing() {
    const { code, functions } = this.program;
    const children = [];
    this.listingRows = code.map((instruction, address) => {
      if (instruction.function !== code[address - 1]?.function) {
        children.push(createElement("div", "heading", functions[instruction.function].name));
      }
      if (instruction.label) children.push(createElement("div", "label", `${instruction.label}:`));
      if (!this.rowsByLineKey.has(instruction.lineKey)) this.rowsByLineKey.set(instruction.lineKey, []);
      const [opcode] = instruction.text.split(" ");
      // Allow a line break after each dot of a qualified name.
      const operandNodes = instruction.text
        .slice(opcode.length)
        .split(/(?<=\.)/)
        .flatMap((fragment) => [fragment, createElement("wbr")]);
      const row = this.createRow(
        instruction.lineKey,
        address,
        createSpan("words", createSpan("keyword", opcode), ...operandNodes),
      );
      this.rowsByLineKey.get(instruction.lineKey).push(row);
      children.push(row);
      return row;
    });
    setChildren(this.listing, children);
  }

  showFile(index) {
    if (index === this.fileIndex) return;
    this.fileIndex = getById("file").value = index;
    const { name, lines } = this.program.files[index];
    this.sourceRows = (lines ?? []).map((tokens, offset) => {
      const content = createSpan("words", ...tokens.map(([style, text]) => (style ? createSpan(style, text) : text)));
      // Wrapped lines get a hanging indent of two columns more than the line's indentation.
      content.style.setProperty("--hang", `${Math.min(24, content.textContent.search(/\S|$/) + 2)}ch`);
      return this.createRow(`${index}:${offset + 1}`, offset + 1, content);
    });
    setChildren(
      this.source,
      lines ? this.sourceRows : [createElement("p", "empty", `The listing came without its source, ${name}.`)],
    );
  }

  getSourceRow(lineKey) {
    const [file, line] = (lineKey ?? "").split(":").map(Number);
    return file === this.fileIndex ? this.sourceRows[line - 1] : undefined;
  }

  highlightLine(lineKey) {
    setExclusiveClass(this.source, "linked", [this.getSourceRow(lineKey)]);
    setExclusiveClass(this.listing, "linked", this.rowsByLineKey.get(lineKey) ?? []);
  }

  // Scrolls the source line `lineKey` and its instructions into view.
  revealLine(lineKey) {
    this.showFile(Number(lineKey.split(":")[0]));
    scrollToChild(this.source, this.getSourceRow(lineKey));
    scrollToChild(this.listing, this.rowsByLineKey.get(lineKey)[0]);
    this.highlightLine(lineKey);
  }

  handleClick(event) {
    const lineKey = event.target.closest(".row")?.dataset.lineKey;
    if (event.target.closest(".gutter")) this.toggleBreakpoint(lineKey);
    else if (this.rowsByLineKey.has(lineKey)) this.revealLine(lineKey);
  }

  // Returns the key of the first line from `lineKey` on, in the same function, that has instructions (a `def` has none).
  resolveBreakpoint(lineKey) {
    const [file, line] = lineKey.split(":").map(Number);
    for (let next = line; !this.rowsByLineKey.has(`${file}:${next}`); next++) {
      const nextLineText = this.sourceRows[next]?.lastChild.textContent;
      if (nextLineText === undefined || /^(def|verify)\b/.test(nextLineText)) return undefined;
      lineKey = `${file}:${next + 1}`;
    }
    return lineKey;
  }

  toggleBreakpoint(requestedKey) {
    if (!requestedKey) return;
    const lineKey = this.resolveBreakpoint(requestedKey);
    const getLineNumber = (key) => key.split(":")[1];
    if (!lineKey) {
      this.onBreakpointChange(
        `No instruction comes from line ${getLineNumber(requestedKey)}, so the run cannot stop there.`,
      );
      return;
    }
    if (!this.breakpoints.delete(lineKey)) this.breakpoints.add(lineKey);
    const isSet = this.breakpoints.has(lineKey);
    for (const row of [this.getSourceRow(lineKey), ...this.rowsByLineKey.get(lineKey)])
      row?.classList.toggle("breakpoint", isSet);
    const relocationNote =
      lineKey === requestedKey ? "" : `, as line ${getLineNumber(requestedKey)} has no instruction`;
    this.onBreakpointChange(
      `The breakpoint at line ${getLineNumber(lineKey)} is ${isSet ? `set${relocationNote}. Press C to run to it` : "cleared"}.`,
    );
  }

  render(replay, trapped) {
    const { code } = this.program;
    const pc = replay.pc[replay.position];
    const lineKey = code[pc]?.lineKey;
    // A run may start by initializing a module's constants. Step 0 shows the main file regardless.
    this.showFile(replay.step === 0n && !trapped ? 0 : (code[pc]?.file ?? 0));
    const callers = new Set(replay.frames.slice(1).map((frame) => frame.caller));
    setExclusiveClass(
      this.source,
      "pending",
      [...callers].map((address) => this.getSourceRow(code[address].lineKey)),
    );
    setExclusiveClass(this.source, "current", [this.getSourceRow(lineKey)]);
    setExclusiveClass(this.listing, "same-line", this.rowsByLineKey.get(lineKey) ?? []);
    setExclusiveClass(this.listing, "current", [this.listingRows[pc]]);
    setExclusiveClass(this.source, "trapped", trapped ? [this.getSourceRow(lineKey)] : []);
    setExclusiveClass(this.listing, "trapped", trapped ? [this.listingRows[pc]] : []);
    scrollToChild(this.source, this.getSourceRow(lineKey));
    scrollToChild(this.listing, this.listingRows[pc]);
  }
}
