// Display names of vertices, and abbreviations of them that stay distinct.

class VertexNames {
  // Unless `numbered` is true, an internal vertex number gets the prefix "#", to distinguish it from a user's label.
  constructor({ labels, numbered }) {
    Object.assign(this, { labels, numbered });
  }

  getName(v) {
    return this.labels[v] ?? (this.numbered ? String(v) : `#${v}`);
  }

  // Returns the label of `v`, or undefined if it has none or the label equals its internal number.
  getCustomLabel(v) {
    return this.labels[v] === String(v) ? undefined : this.labels[v];
  }

  describe(v) {
    return this.getCustomLabel(v) === undefined ? this.getName(v) : `${this.getName(v)} (the machine's ${v})`;
  }

  // Maps `vertices` to distinct names. A name over `maxLength` becomes its prefix, its suffix, or else "#" and its number.
  abbreviate(vertices, maxLength) {
    const truncators = [
      (characters) => `${characters.slice(0, maxLength - 1).join("")}…`,
      (characters) => `…${characters.slice(1 - maxLength).join("")}`,
    ];
    for (const truncate of truncators) {
      const names = vertices
        .map((v) => [...this.getName(v)])
        .map((characters) => (characters.length <= maxLength ? characters.join("") : truncate(characters)));
      if (new Set(names).size === names.length) return new Map(vertices.map((v, index) => [v, names[index]]));
    }
    return new Map(vertices.map((v) => [v, [...this.getName(v)].length <= maxLength ? this.getName(v) : `#${v}`]));
  }
}
