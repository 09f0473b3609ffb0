// A code editor: a <textarea> over a backdrop that renders line numbers, syntax highlighting and annotations.
// The <textarea> holds the only copy of the text, so the displayed text is the text that runs.

const INDENT = "    ";
const TYPING_INPUT_TYPES = ["insertText", "deleteContentBackward", "deleteContentForward", "insertCompositionText"];

class TextEditor {
  constructor(label, onEdit) {
    this.onEdit = onEdit;
    this.history = new EditHistory();
    this.textarea = Object.assign(createElement("textarea"), {
      wrap: "off",
      spellcheck: false,
      autocomplete: "off",
      ariaLabel: label,
    });
    this.backdrop = createElement("div", "backdrop");
    this.backdrop.ariaHidden = true;
    this.node = createElement("div", "text", createElement("div", "sheet", this.backdrop, this.textarea));
    // The last highlighting result, indexed by line and by line text, and the annotations by line number.
    [this.highlightedLines, this.highlightedLinesByText, this.annotationsByLine] = [[], new Map(), new Map()];
    this.textarea.addEventListener("beforeinput", (event) => this.handleBeforeInput(event));
    this.textarea.addEventListener("input", () => this.handleChange());
    this.textarea.addEventListener("keydown", (event) => this.handleKeyDown(event));
  }

  // Sets the initial text, which is not an edit.
  reset(text) {
    this.textarea.value = text;
    this.textarea.setSelectionRange(0, 0);
    this.draw();
  }

  get text() {
    return this.textarea.value;
  }

  get state() {
    return { text: this.text, start: this.textarea.selectionStart, end: this.textarea.selectionEnd };
  }

  restoreState({ text, start, end }) {
    this.textarea.value = text;
    this.textarea.setSelectionRange(start, end);
    this.handleChange();
  }

  // Replaces the text as an undoable edit, and selects `start` to `end`. By default, the cursor does not move.
  replace(text, start = this.textarea.selectionStart, end = start) {
    if (text === this.text) return;
    this.history.recordState(this.state);
    this.restoreState({ text, start, end });
  }

  handleChange() {
    this.draw();
    this.onEdit();
  }

  applyHistory(direction) {
    this.restoreState(this.history[direction](this.state));
    this.revealCursor();
  }

  handleBeforeInput(event) {
    const direction = { historyUndo: "undo", historyRedo: "redo" }[event.inputType];
    if (!direction)
      return this.history.recordState(this.state, TYPING_INPUT_TYPES.includes(event.inputType) && event.inputType);
    event.preventDefault();
    if (document.activeElement === this.textarea) this.applyHistory(direction);
  }

  // Escape blurs the text area, so that Tab can move the focus.
  handleKeyDown(event) {
    const [key, hasCommandModifier] = [event.key.toLowerCase(), (event.ctrlKey || event.metaKey) && !event.altKey];
    if (event.isComposing) return;
    if (hasCommandModifier && key === "z") this.applyHistory(event.shiftKey ? "redo" : "undo");
    else if (hasCommandModifier && key === "y") this.applyHistory("redo");
    else if (hasCommandModifier) return;
    else if (key === "escape") this.textarea.blur();
    else if (key === "enter") this.insertNewline();
    else if (key === "tab") this.indent(event.shiftKey);
    else return;
    event.preventDefault();
  }

  insert(fragment) {
    const { text, start, end } = this.state;
    this.replace(text.slice(0, start) + fragment + text.slice(end), start + fragment.length);
    this.revealCursor();
  }

  findLineStart(offset) {
    return this.text.slice(0, offset).lastIndexOf("\n") + 1;
  }

  insertNewline() {
    const { text, start } = this.state;
    const line = text.slice(this.findLineStart(start), start);
    this.insert(`\n${line.match(/^[ \t]*/)[0]}${line.trimEnd().endsWith(":") ? INDENT : ""}`);
  }

  // Inserts an indent at the cursor. With a selection, or if `dedent` is true, shifts whole lines instead.
  indent(dedent) {
    const { text, start, end } = this.state;
    if (start === end && !dedent) return this.insert(INDENT);
    const from = this.findLineStart(start);
    const lastEnd = text.indexOf("\n", Math.max(start, end - 1));
    const to = lastEnd < 0 ? text.length : lastEnd;
    const lines = text.slice(from, to);
    const reindented = dedent ? lines.replace(/^( {1,4}|\t)/gm, "") : lines.replace(/^(?=.)/gm, INDENT);
    const newEnd = Math.max(from, end + reindented.length - lines.length);
    this.replace(text.slice(0, from) + reindented + text.slice(to), start === end ? newEnd : from, newEnd);
  }

  revealCursor() {
    const linesToCursor = this.text.slice(0, this.textarea.selectionEnd).split("\n");
    this.backdrop.children[linesToCursor.length - 1].scrollIntoView({ block: "nearest" });
    if (linesToCursor.at(-1).length < 30) this.node.scrollLeft = 0;
  }

  goTo(line, column = 1) {
    const precedingLines = this.text.split("\n").slice(0, line - 1);
    const offset = precedingLines.reduce((sum, lineText) => sum + lineText.length + 1, column - 1);
    this.textarea.focus({ preventScroll: true });
    this.textarea.setSelectionRange(offset, offset);
    this.revealCursor();
  }

  // `lines` has a list of [style, text] tokens for each line of the text as it was when the request was sent.
  setTokens(lines) {
    this.highlightedLines = lines.map((tokens) => ({ tokens, text: tokens.map(([, fragment]) => fragment).join("") }));
    this.highlightedLinesByText = new Map(this.highlightedLines.map((line) => [line.text, line]));
    this.draw();
  }

  // `annotations` refer to the current text. Each has `line`, `kind`, `message`, and optionally `column` and `title`.
  setAnnotations(annotations) {
    this.annotationsByLine = Map.groupBy(annotations, ({ line }) => line);
    this.annotatedLines = this.text.split("\n");
    this.draw();
  }

  // Rebuilds only the rows that changed. An annotation is hidden as soon as its line is edited or moved.
  draw() {
    const [lines, rows] = [this.text.split("\n"), [...this.backdrop.children]];
    lines.forEach((text, index) => {
      const highlighted =
        this.highlightedLines[index]?.text === text
          ? this.highlightedLines[index]
          : this.highlightedLinesByText.get(text);
      const tokens = highlighted?.tokens ?? [["", text]];
      const annotations = (this.annotatedLines?.[index] === text && this.annotationsByLine.get(index + 1)) || [];
      const signature = JSON.stringify([tokens, annotations]);
      if (rows[index]?.signature === signature) return;
      const row = Object.assign(this.createRow(index + 1, text, tokens, annotations), { signature });
      if (rows[index]) rows[index].replaceWith(row);
      else this.backdrop.append(row);
    });
    for (const row of rows.slice(lines.length)) row.remove();
    this.textarea.scrollTo(0, 0);
  }

  createRow(lineNumber, text, tokens, annotations) {
    const content = createSpan(
      "words",
      ...tokens.map(([style, fragment]) => (style ? createSpan(style, fragment) : fragment)),
    );
    // A long line pushes its annotations out of view, so the measured widths are repeated in the margin.
    const measured = annotations.filter(({ width }) => width !== undefined);
    const margin = createSpan(
      "margin",
      ...measured.map(({ width, title }) => Object.assign(createSpan("width", formatCompact(width, 4)), { title })),
    );
    const row = createElement("div", "line", margin, createSpan("gutter", lineNumber), content);
    for (const { kind, message, title, column, length } of annotations) {
      row.classList.add(kind);
      row.append(Object.assign(createSpan(`remark ${kind}`, message), { title: title ?? message }));
      if (!column) continue;
      const characters = [...text];
      const underlinedText = characters.slice(column - 1, column - 1 + length).join("") || " ";
      content.append(
        createSpan("underline", characters.slice(0, column - 1).join(""), createElement("u", "", underlinedText)),
      );
    }
    return row;
  }
}
