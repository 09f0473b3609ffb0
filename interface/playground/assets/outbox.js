// Edits that the server has not acknowledged. They are retried until it does, and are mirrored in localStorage, from
// which the next page on this port sends them if this tab is closed first. An edit is a `keep` request (workspace.py).

const RETRY_DELAY_MS = 500;
const OUTBOX_PREFIX = "spacebound edit ";

// The page works without localStorage, which may be disabled or full.
function tryLocalStorage(operation) {
  try {
    return operation(localStorage);
  } catch {
    return undefined;
  }
}

class Outbox {
  // `onFlush({ error, hasConflict })` follows each attempt to send.
  constructor(onFlush) {
    this.onFlush = onFlush;
    this.flush = coalesceCalls(() => this.sendEdits());
    const stored = tryLocalStorage((storage) =>
      Object.entries(storage).filter(([key]) => key.startsWith(OUTBOX_PREFIX)),
    );
    this.editsByWriter = new Map((stored ?? []).map(([, json]) => JSON.parse(json)).map((edit) => [edit.writer, edit]));
  }

  // Oldest first, so that a parent is stored before the edit that supersedes it.
  get edits() {
    return [...this.editsByWriter.values()].sort((left, right) => left.time - right.time);
  }

  add(edit) {
    this.editsByWriter.set(edit.writer, edit);
    tryLocalStorage((storage) => storage.setItem(OUTBOX_PREFIX + edit.writer, JSON.stringify(edit)));
    return this.flush();
  }

  // A later edit by the same writer, from this tab or another, stays.
  remove({ writer, time }) {
    if (this.editsByWriter.get(writer)?.time <= time) this.editsByWriter.delete(writer);
    tryLocalStorage((storage) => {
      const key = OUTBOX_PREFIX + writer;
      if (JSON.parse(storage.getItem(key))?.time <= time) storage.removeItem(key);
    });
  }

  async sendEdits() {
    clearTimeout(this.retryTimer);
    const outcome = {};
    for (const edit of this.edits) {
      const { error, hasConflict } = await sendRequest("keep", edit);
      // A parent that could not be stored, such as one above the size limit, is superseded now.
      if (!error) for (const version of [edit, edit.parent]) if (version) this.remove(version);
      outcome.error ??= error;
      outcome.hasConflict ||= hasConflict;
    }
    if (outcome.error) this.retryTimer = setTimeout(this.flush, RETRY_DELAY_MS);
    this.onFlush(outcome);
  }

  // The server's `versions` of a text, as they will be once the pending edits arrive. Newest first.
  applyPending({ draft, name, versions }) {
    let merged = versions;
    for (const edit of this.edits.filter((pending) => pending.draft === draft && pending.name === name)) {
      merged = [
        ...merged.filter((version) => version.writer !== edit.writer && !isSameVersion(version, edit.parent)),
        edit,
      ];
    }
    return merged.toSorted((left, right) => right.time - left.time);
  }
}

const isSameVersion = (left, right) => left.writer === right?.writer && left.time === right?.time;
