// The panes beside the editor: the diagnostics and bounds from the live check, and the result of the last run.

// Output with more lines than this is rendered as a single text node.
const MAX_OUTPUT_CELLS = 5000;

// Converts report `rows` from jobs.py to <dt> and <dd> elements.
function createReportRows(rows) {
  const createLine = (tokens) => createElement("div", "", ...tokens.map(([style, text]) => createSpan(style, text)));
  return rows.flatMap(({ name, lines }) => [
    createElement("dt", "", name),
    createElement("dd", "", ...lines.map(createLine)),
  ]);
}

// Returns the inline annotation for a register. `widths` is from the last run, and undefined if that run is stale.
function createRegisterAnnotation({ file, line, name, range, index, bits, catalytic, function: functionName }, widths) {
  const width = widths?.[functionName ?? ""]?.[name];
  const measuredText = width === undefined || String(width) === bits ? "" : ` = ${formatGrouped(width)}`;
  const sizeText = `${bits}${measuredText} ${bits === "1" ? "bit" : "bits"}${catalytic ? ", not charged" : ""}`;
  const type = index ? `array[${index}] of ${range}` : range;
  return {
    kind: "bits",
    file,
    line,
    width,
    message: `${name.split(".").at(-1)}: ${sizeText}`,
    title: `${name}: ${type}; ${sizeText}`,
  };
}

class ResultPanes {
  // `goTo(diagnostic)` moves the cursor to the location of `diagnostic`.
  constructor(goTo) {
    this.goTo = goTo;
  }

  clear(mainFile) {
    this.mainFile = mainFile;
    this.check = this.run = this.failure = undefined;
    for (const id of ["marks", "bounds", "summary", "whole-output", "whole-report", "result-note"])
      getById(id).replaceChildren();
  }

  // `requestKey` is the JSON of the texts that `response` was computed from. `render` uses it to detect stale results.
  setCheckResult(response, requestKey) {
    this.check = { marks: [], registers: [], rows: [], ...response, requestKey };
    const errorItems = response.error ? [createElement("li", "error", response.error)] : [];
    setChildren(getById("marks"), [
      ...errorItems,
      ...this.check.marks.map((diagnostic) => this.createDiagnosticItem(diagnostic)),
    ]);
    setChildren(getById("bounds"), createReportRows(this.check.rows));
  }

  createDiagnosticItem(diagnostic) {
    const { kind, file, line, subject, message, hint } = diagnostic;
    const locationButton = createElement(
      "button",
      "place",
      file === this.mainFile ? `line ${line}` : `${file}:${line}`,
    );
    locationButton.onclick = () => this.goTo(diagnostic);
    return createElement(
      "li",
      kind,
      locationButton,
      subject ? `${subject}: ` : "",
      createSpan("message", message),
      hint ? createSpan("aside", ` ${hint}`) : "",
    );
  }

  setRunResult(response, requestKey) {
    [this.run, this.failure] = [{ ...response, requestKey }, undefined];
    const lines = response.output ? response.output.split("\n") : [];
    setChildren(
      getById("whole-output"),
      lines.length > MAX_OUTPUT_CELLS ? [response.output] : lines.flatMap((text) => [createSpan("cell", text), " "]),
    );
    setChildren(getById("summary"), createReportRows(response.summary));
    setChildren(getById("whole-report"), createReportRows(response.report));
  }

  setFailure({ error, marks: diagnostics = [] }, requestKey) {
    this.failure = { error, marks: diagnostics, requestKey };
  }

  // Marks outdated results as stale. Returns the annotations that are still valid, or undefined if no result is current.
  render(project) {
    const [sourceKey, requestKey] = [project.texts, project.request].map((value) => JSON.stringify(value));
    const check = this.check?.requestKey === sourceKey ? this.check : undefined;
    const failure = this.failure?.requestKey === requestKey ? this.failure : undefined;
    const run = this.run?.requestKey === requestKey && !this.failure ? this.run : undefined;
    getById("check-pane").classList.toggle("stale", !check);
    getById("check-note").textContent = check ? "for every n" : "checking…";
    getById("result-pane").classList.toggle("stale", !run);
    const staleReason = this.failure ? "stale: the last run failed" : "stale: edited since this run";
    getById("result-note").textContent = run ? `measured at ${run.sizes}` : this.run ? staleReason : "";
    getById("result").hidden = !this.run;
    getById("error").textContent = failure?.error ?? "";
    getById("error").hidden = !failure;
    getById("verdict").hidden = !check?.marks.some(({ kind }) => kind === "refused");
    if (!check && !failure && !run) return undefined;
    const namedRegisters = (check?.registers ?? []).filter(({ name }) => !name.startsWith("%"));
    const diagnostics = [...(run?.marks ?? []), ...(failure?.marks ?? []), ...(check?.marks ?? [])];
    // Abbreviate causes inline: the list has the full message, and the line already shows the register's bits.
    const abbreviated = diagnostics.map((diagnostic) =>
      diagnostic.kind === "cause" ? { ...diagnostic, message: "to blame", title: diagnostic.message } : diagnostic,
    );
    const annotations = [
      ...abbreviated,
      ...namedRegisters.map((register) => createRegisterAnnotation(register, run?.widths)),
    ];
    return [
      ...new Map(
        annotations.map((annotation) => [`${annotation.file}:${annotation.line} ${annotation.message}`, annotation]),
      ).values(),
    ];
  }
}
