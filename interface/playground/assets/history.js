// Undo and redo for one text. The browser's undo history is per page, and would mix edits of different files.
// A state is a text with its selection.

const UNDO_GROUP_TIMEOUT_MS = 1000;
const MAX_UNDO_DEPTH = 500;

class EditHistory {
  constructor() {
    this.undoStack = [];
    this.redoStack = [];
  }

  // Saves `state` before an edit. Consecutive edits of the same `kind` in quick succession form one undo step.
  recordState(state, kind) {
    const now = performance.now();
    const extendsGroup =
      kind && kind === this.kind && now - this.time < UNDO_GROUP_TIMEOUT_MS && state.start === state.end;
    if (!extendsGroup) this.undoStack = [...this.undoStack.slice(-MAX_UNDO_DEPTH), state];
    [this.kind, this.time, this.redoStack] = [kind, now, []];
  }

  undo(state) {
    return this.transferState(state, this.undoStack, this.redoStack);
  }

  redo(state) {
    return this.transferState(state, this.redoStack, this.undoStack);
  }

  transferState(state, sourceStack, targetStack) {
    this.kind = undefined;
    if (sourceStack.length) targetStack.push(state);
    return sourceStack.pop() ?? state;
  }
}
