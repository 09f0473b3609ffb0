// The editor of `spacebound play`: the program menu, the buttons, and their requests.
// The URL fragment is the menu key of the open program, so Back and Forward navigate between programs.

// The idle time after an edit before a check starts, and the longest that an outdated check may block the next.
const CHECK_DEBOUNCE_MS = 250;
const STALE_CHECK_TIMEOUT_MS = 3000;

const FIELD_LABELS = { input: "the input", params: "the parameters", options: "the options" };

class Editor {
  // `openTrace(trace, view)` displays `trace`, or closes the current trace if `trace` is undefined.
  constructor({ menu, generators, timeout }, openTrace) {
    Object.assign(this, { timeout, openTrace, projects: new Map(), latestJobId: 0, latestCheckId: 0 });
    this.outbox = new Outbox((outcome) => this.reportFlush(outcome));
    this.resultPanes = new ResultPanes((diagnostic) => this.goTo(diagnostic));
    this.requestHighlighting = coalesceCalls(() => this.fetchTokens());
    const waitForTimeout = () => new Promise((resolve) => setTimeout(resolve, STALE_CHECK_TIMEOUT_MS));
    this.requestCheck = coalesceCalls(() => Promise.race([this.fetchCheck(), waitForTimeout()]));
    const groups = [...Map.groupBy(menu, ({ group }) => group)].map(([label, entries]) => {
      return Object.assign(
        createElement("optgroup", "", ...entries.map((entry) => new Option(entry.label, entry.key))),
        { label },
      );
    });
    setChildren(getById("programs"), groups);
    getById("generators").append(...generators.map((spec) => new Option(spec)));
    getById("show-editor").hidden = false;
    this.bindEvents();
  }

  bindEvents() {
    getById("programs").onchange = (event) => (location.hash = encodeURIComponent(event.target.value));
    getById("generators").onchange = (event) => {
      this.project.input.replace(event.target.value);
      event.target.value = "";
      this.project.input.goTo(1, this.project.input.text.length + 1);
    };
    getById("run").onclick = () => this.run();
    getById("stop").onclick = () => sendRequest("stop", {});
    getById("save").onclick = () => this.save();
    getById("revert").onclick = () => this.revert();
    getById("reset").onclick = () => this.project.resetFields();
    getById("download").onclick = () => this.download();
    // An `onkeydown` property would cancel every key for which its handler returns false. A listener's result is ignored.
    getById("settings").addEventListener("keydown", ({ key, target, ctrlKey, metaKey, isComposing }) => {
      if (key === "Enter" && target.matches("input") && !ctrlKey && !metaKey && !isComposing) this.run();
    });
    // Keep the focus in the text area when a button is clicked.
    getById("editor").onmousedown = (event) => {
      if (event.target.closest("button")) event.preventDefault();
    };
    addEventListener("hashchange", () => this.openProject());
    for (const type of ["focus", "pageshow"]) addEventListener(type, () => this.refresh());
    addEventListener("beforeunload", (event) => {
      if (this.outbox.edits.length) event.preventDefault();
    });
  }

  async openProject() {
    const key = decodeURIComponent(location.hash.slice(1));
    const { error } = await this.loadProject(key);
    if (key !== decodeURIComponent(location.hash.slice(1))) return undefined;
    if (error) {
      getById("programs").value = this.project?.key;
      showView("editor");
      return this.showNotice(error, true);
    }
    const restoredView = !this.project && tabStorage.get("view") !== "editor" && tabStorage.get("view");
    const project = (this.project = this.projects.get(key));
    getById("programs").value = key;
    getById("input-text").replaceChildren(project.input.node);
    for (const name of ["params", "options"]) getById(name).replaceWith(project[name].node);
    getById("program-text").replaceChildren(...project.files.map((file) => file.editor.node));
    setChildren(
      getById("files"),
      project.files.map((file) =>
        Object.assign(createElement("button", "small", file.name), { onclick: () => this.showFile(file) }),
      ),
    );
    this.resultPanes.clear(project.files[0].name);
    this.clearTrace();
    showView("editor");
    this.showFile(project.files.find(({ name }) => name === tabStorage.get(`file ${key}`)) ?? project.files[0]);
    if (!this.autosaveFailed)
      this.showNotice(project.files.some((file) => file.isEdited) ? "These are your unsaved edits from before." : "");
    this.requestCheck();
    await this.run();
    if (restoredView) await this.recordTrace(restoredView, tabStorage.get("from step") ?? undefined);
    return undefined;
  }

  // Creates or refreshes the project of the menu entry `key`. A cached project opens even if the server is unreachable.
  async loadProject(key) {
    await this.outbox.flush();
    if (this.projects.has(key)) {
      await this.projects.get(key).refresh();
      return {};
    }
    const view = await sendRequest("open", { program: key });
    if (!view.error && !this.projects.has(key))
      this.projects.set(key, new Project(key, view, this.outbox, () => this.handleEdit()));
    return view;
  }

  async refresh() {
    if (!this.project) return;
    await this.project.refresh();
    this.showConflicts();
  }

  showFile(file) {
    this.file = file;
    tabStorage.set(`file ${this.project.key}`, file.name);
    this.render();
    this.focus();
    this.requestHighlighting();
  }

  focus() {
    this.file?.editor.textarea.focus({ preventScroll: true });
  }

  goTo({ file, line, column }) {
    const targetFile = this.project.files.find(({ name }) => name === file);
    if (targetFile) this.showFile(targetFile);
    targetFile?.editor.goTo(line, column);
  }

  showNotice(text, isError = false) {
    getById("notice").textContent = text;
    getById("notice").classList.toggle("alarm", isError);
  }

  reportFlush({ error, hasConflict }) {
    if (hasConflict) this.refresh();
    if (error) this.showNotice(`Your last edits are only in this browser. ${error}`, true);
    else if (this.autosaveFailed) this.showNotice("");
    this.autosaveFailed = Boolean(error);
  }

  handleEdit() {
    if (this.tracedRequestKey !== JSON.stringify(this.project.request)) this.clearTrace();
    clearTimeout(this.debounceTimer);
    this.debounceTimer = setTimeout(this.requestCheck, CHECK_DEBOUNCE_MS);
    this.requestHighlighting();
    this.render();
  }

  clearTrace() {
    this.tracedRequestKey = undefined;
    this.openTrace(undefined);
    getById("title").textContent = this.project.title;
  }

  render() {
    const { files, input, hasEditedFields } = this.project;
    files.forEach((file, index) => {
      const tab = getById("files").children[index];
      tab.ariaCurrent = file === this.file;
      tab.classList.toggle("edited", file.isEdited);
      file.editor.node.classList.toggle("shown", file === this.file);
    });
    getById("save").hidden = !files.some((file) => file.savable);
    getById("save").disabled = !files.some((file) => file.savable && file.isEdited);
    getById("revert").disabled = !this.file.isEdited;
    getById("reset").hidden = !hasEditedFields;
    const annotations = this.resultPanes.render(this.project);
    getById("program-text").classList.toggle("stale", !annotations);
    input.setAnnotations(annotations?.filter((annotation) => annotation.file === "input.txt") ?? []);
    if (annotations)
      for (const { name, editor } of files)
        editor.setAnnotations(annotations.filter((annotation) => annotation.file === name));
    this.showConflicts();
  }

  // The rows are rebuilt only if they differ, so that a refresh cannot remove a button in the middle of a click.
  showConflicts() {
    const conflicts = this.project.draftTexts.flatMap((text) => text.conflicts.map((version) => ({ text, version })));
    const signature = JSON.stringify([
      this.project.key,
      conflicts.map(({ text, version }) => [text.name, version.writer, version.time]),
    ]);
    if (signature === this.conflictsSignature) return;
    this.conflictsSignature = signature;
    setChildren(
      getById("conflicts"),
      conflicts.map(({ text, version }) => this.createConflictRow(text, version)),
    );
  }

  createConflictRow(text, version) {
    const showButton = createElement("button", "small show", "Show");
    showButton.addEventListener("click", () => {
      text.showConflict(version);
      if (this.project.files.includes(text)) this.showFile(text);
    });
    const discardButton = createElement("button", "small discard", "Discard");
    discardButton.addEventListener("click", () => text.discardConflict(version));
    const date = version.time ? `, from ${new Date(version.time).toLocaleString()}` : "";
    return createElement(
      "p",
      "",
      `There is another unsaved version of ${FIELD_LABELS[text.name] ?? text.name}${date}.`,
      showButton,
      discardButton,
    );
  }

  async fetchTokens() {
    const { editor } = this.file;
    const { lines } = await sendRequest("colour", { text: editor.text });
    if (lines) editor.setTokens(lines);
  }

  async fetchCheck() {
    const { project } = this;
    const sourceKey = JSON.stringify(project.texts);
    if (sourceKey === this.resultPanes.check?.requestKey && !this.resultPanes.check.error) return;
    const requestId = ++this.latestCheckId;
    const response = await sendRequest("check", { program: project.key, files: project.texts });
    if (requestId !== this.latestCheckId || project !== this.project) return;
    this.resultPanes.setCheckResult(response, sourceKey);
    this.render();
  }

  // Requests `action` ("run" or "trace") for the current texts. `onSuccess(response, requestKey)` is not called
  // on an error, or if a later job has started.
  async runJob(action, extraFields, onSuccess) {
    const [{ project }, requestId] = [this, ++this.latestJobId];
    const requestKey = JSON.stringify(project.request);
    getById("stop").disabled = false;
    getById("progress").textContent = action === "run" ? "Running…" : "Recording the steps…";
    const response = await sendRequest(action, { ...project.request, ...extraFields });
    if (requestId !== this.latestJobId || project !== this.project) return;
    getById("stop").disabled = true;
    getById("progress").textContent = `A run is stopped after ${this.timeout} s.`;
    if (response.error) {
      this.resultPanes.setFailure(response, requestKey);
      showView("editor");
    } else {
      onSuccess(response, requestKey);
    }
    this.render();
  }

  run() {
    showView("editor");
    return this.runJob("run", {}, (response, requestKey) => this.resultPanes.setRunResult(response, requestKey));
  }

  // Records a trace from `fromStep` and opens it in `view`, unless the texts changed meanwhile. Returns whether it did.
  async recordTrace(view, fromStep) {
    let opened = false;
    await this.runJob("trace", { fromStep }, ({ trace }, requestKey) => {
      if (requestKey !== JSON.stringify(this.project.request)) return;
      [this.tracedRequestKey, opened] = [requestKey, true];
      tabStorage.set("from step", fromStep);
      this.openTrace(trace, view);
    });
    return opened;
  }

  async save() {
    const unsavable = !this.file.savable;
    const error = await this.project.save();
    if (error || unsavable)
      this.showNotice(
        error ?? `${this.file.name} has no writable path. Its edits are kept, and Download has them.`,
        true,
      );
    else this.showNotice("Saved.");
  }

  async revert() {
    const { file } = this;
    const { files } = await sendRequest("open", { program: this.project.key });
    const { saved, version } = files?.find(({ name }) => name === file.name) ?? {};
    file.revert(saved, version);
    this.showNotice(`This is ${file.name} as it is stored. Undo (Ctrl+Z) brings your text back.`);
  }

  async download() {
    const { zip, error } = await sendRequest("download", this.project.request);
    if (error) return this.showNotice(error, true);
    const link = createElement("a");
    link.href = URL.createObjectURL(
      new Blob([Uint8Array.from(atob(zip), (byte) => byte.charCodeAt(0))], { type: "application/zip" }),
    );
    link.download = `${this.project.files[0].name.replace(/\.\w+$/, "")}.zip`;
    link.click();
    return this.showNotice(`${link.download} has the program, its modules, the input, and in README.txt the command.`);
  }

  // Handles the shortcuts that are active while typing. Returns whether the key was one of them.
  handleShortcut({ key, ctrlKey, metaKey, shiftKey }) {
    if (!(ctrlKey || metaKey) || !this.project) return false;
    if (key === "Enter" && shiftKey) showView("stepper");
    else if (key === "Enter") this.run();
    else if (key.toLowerCase() === "s") this.save();
    else return false;
    return true;
  }
}
