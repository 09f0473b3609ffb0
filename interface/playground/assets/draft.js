// One editable text, a file or a form field, and its versions in the server's draft (see drafts.py).
// Only the user's changes are written, and a write supersedes only the version that was displayed.

class DraftText {
  // `createEditor(onEdit)` returns an object with `text`, `replace(text)` and `reset(text)`.
  constructor(view, createEditor, outbox, onChange) {
    Object.assign(this, {
      name: view.name,
      draft: view.draft,
      savable: view.savable,
      outbox,
      onChange,
      changeCount: 0,
    });
    this.editor = createEditor(() => this.recordEdit());
    this.updateVersions(view);
    this.editor.reset(this.selectVersion(view));
  }

  get isEdited() {
    return this.editor.text !== this.saved;
  }

  get isPending() {
    return this.outbox.editsByWriter.has(this.writer);
  }

  // The concurrent versions, from other tabs, that are not displayed.
  get conflicts() {
    const isDisplayed = (version) => version.writer === this.writer || isSameVersion(version, this.parent);
    return this.versions.filter(
      (version) => !isDisplayed(version) && ![null, this.saved, this.editor.text].includes(version.text),
    );
  }

  // The `tabStorage` key for the writer of the displayed version.
  get storageKey() {
    return `writer ${this.draft} ${this.name}`;
  }

  updateVersions(view) {
    this.versions = this.outbox.applyPending(view);
  }

  // Selects the version that this tab displayed if it still exists, or else the newest. Returns its text.
  selectVersion({ saved, version: savedHash }) {
    Object.assign(this, { saved, savedHash });
    const displayedWriter = tabStorage.get(this.storageKey);
    return this.continueFrom(this.versions.find(({ writer }) => writer === displayedWriter) ?? this.versions[0]);
  }

  // Further edits are to supersede `version`, which is undefined if there is no draft. Returns its text.
  continueFrom(version) {
    if (!version || version.writer !== this.writer) {
      this.writer = crypto.randomUUID();
      this.parent = version && { writer: version.writer, time: version.time };
    }
    const text = version?.text ?? this.saved;
    this.base = text === this.saved ? this.savedHash : version.base;
    this.time = version?.time ?? 0;
    tabStorage.set(this.storageKey, version?.writer);
    return text;
  }

  // Replaces the text without writing a version. Undo brings the earlier text back.
  display(text) {
    this.isLoading = true;
    this.editor.replace(text);
    this.isLoading = false;
  }

  // Returns a callback that applies the server's `view`, unless `view` may predate a change made in this tab.
  prepareRefresh() {
    const { changeCount, isPending } = this;
    return (view) => {
      if (changeCount !== this.changeCount || isPending !== this.isPending) return;
      this.updateVersions(view);
      if (!isPending) this.display(this.selectVersion(view));
    };
  }

  recordEdit() {
    if (!this.isLoading) this.writeVersion();
    this.onChange();
  }

  writeVersion() {
    if (!this.isEdited) this.base = this.savedHash;
    this.changeCount++;
    this.time = Math.max(Date.now(), this.time + 1);
    const { draft, name, base, writer, time, parent } = this;
    const edit = { draft, name, text: this.isEdited ? this.editor.text : null, base, writer, time, parent };
    this.outbox.add(edit);
    this.updateVersions(this);
    tabStorage.set(this.storageKey, writer);
  }

  // Records that the file on disk contains `saved`, whose hash is `savedHash`.
  markSaved(saved, savedHash) {
    Object.assign(this, { saved, savedHash, base: savedHash });
    this.recordEdit();
  }

  revert(saved = this.saved, savedHash = this.savedHash) {
    this.display(saved);
    this.markSaved(saved, savedHash);
  }

  // The text that was displayed remains as a conflict.
  showConflict(version) {
    this.display(this.continueFrom(version));
    this.recordEdit();
  }

  // Writes a tombstone that supersedes `version` and is older than all others.
  discardConflict({ writer, time }) {
    const { draft, name } = this;
    this.changeCount++;
    this.outbox.add({
      draft,
      name,
      text: null,
      base: "",
      writer: crypto.randomUUID(),
      time: 0,
      parent: { writer, time },
    });
    this.updateVersions(this);
    this.onChange();
  }
}
