// The program being edited: its files, and the form fields for its input, parameters and options.

// A single-line field, with the subset of TextEditor's interface that DraftText uses.
class LineEditor {
  constructor(id, placeholder, onEdit) {
    this.onEdit = onEdit;
    this.node = Object.assign(createElement("input"), { id, placeholder, spellcheck: false, autocomplete: "off" });
    this.node.addEventListener("input", onEdit);
  }

  get text() {
    return this.node.value;
  }

  reset(text) {
    this.node.value = text;
  }

  replace(text) {
    if (text === this.text) return;
    this.reset(text);
    this.onEdit();
  }
}

class Project {
  // `view` is the response to the `open` request. `onChange()` is called after each change to a text or its conflicts.
  constructor(key, view, outbox, onChange) {
    Object.assign(this, { key, title: view.title });
    const createText = (textView, createEditor) => new DraftText(textView, createEditor, outbox, onChange);
    this.files = view.files.map((file) => createText(file, (onEdit) => new TextEditor(file.name, onEdit)));
    this.fieldTexts = [
      createText(view.boxes.input, (onEdit) => new TextEditor("Input", onEdit)),
      createText(view.boxes.params, (onEdit) => new LineEditor("params", "k=20, T=2", onEdit)),
      createText(view.boxes.options, (onEdit) => new LineEditor("options", "--seed 1 --directed", onEdit)),
    ];
    [this.input, this.params, this.options] = this.fieldTexts.map(({ editor }) => editor);
    this.input.textarea.placeholder = view.held ? `Left empty: ${view.held}, as given` : "";
    this.refresh = coalesceCalls(() => this.fetchView());
  }

  get draftTexts() {
    return [...this.files, ...this.fieldTexts];
  }

  get fieldValues() {
    return Object.fromEntries(this.fieldTexts.map((field) => [field.name, field.editor.text]));
  }

  get texts() {
    return Object.fromEntries(this.files.map((file) => [file.name, file.editor.text]));
  }

  get request() {
    return { program: this.key, files: this.texts, boxes: this.fieldValues };
  }

  get hasEditedFields() {
    return this.fieldTexts.some((field) => field.isEdited);
  }

  // Another tab, another menu entry for the same program, or another editor may have changed the texts.
  async fetchView() {
    const updates = this.draftTexts.map((text) => text.prepareRefresh());
    const { error, files, boxes } = await sendRequest("open", { program: this.key });
    if (error) return;
    [...files, ...this.fieldTexts.map(({ name }) => boxes[name])].forEach((view, index) => updates[index](view));
  }

  resetFields() {
    for (const field of this.fieldTexts.filter(({ isEdited }) => isEdited)) field.revert();
  }

  // Saves each edited, savable file. Stops at the first error and returns its message.
  async save() {
    for (const file of this.files.filter(({ isEdited, savable }) => isEdited && savable)) {
      const { text } = file.editor;
      const { error, version } = await sendRequest("save", {
        program: this.key,
        name: file.name,
        text,
        base: file.base,
      });
      if (error) return error;
      file.markSaved(text, version);
    }
    return undefined;
  }
}
