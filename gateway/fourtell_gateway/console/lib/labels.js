// One decision's labels, and the changes that a person makes to them.

import { call, save, session } from "./api.js";
import { useRedraw } from "./hooks.js";
import { SIGNALS, verdictFor } from "./signals.js";
import { useMemo } from "./view.js";

// It is bound to one decision for life, so a verdict cannot land on another. Changes are sent one at a time, in the
// order in which they were made, and each says how many labels its sender has seen.
class LabelEditor {
  error = null;
  #pending = 0;
  #lastChange = Promise.resolve(true);

  constructor(signal, decision, onChange) {
    Object.assign(this, { signal, decision, onChange, labels: decision.labels ?? [] });
  }

  get standing() {
    return this.labels.at(-1);
  }

  get isSaving() {
    return this.#pending > 0;
  }

  // Only the newest label can be withdrawn, and only by its author.
  get mayUndo() {
    const newest = this.labels.toSorted((first, second) => Date.parse(first.known_time) - Date.parse(second.known_time)).at(-1);
    return newest?.author === session.account.name;
  }

  // Resolves, once every change has been answered, to whether all of them were saved.
  settled() {
    return this.isSaving ? this.#lastChange : Promise.resolve(true);
  }

  give(label) {
    const { title, labelItem } = SIGNALS[this.signal];
    this.#enqueue(async () => {
      if (this.standing?.label === label) return true;
      const [seen, what] = [this.labels.length, `the label “${verdictFor(this.signal, label).name}” on ${title(this.decision)}`];
      await save(what, `${this.signal}/label`, { items: [{ ...labelItem(this.decision, label), seen_labels: seen }] });
      await this.#read().catch((error) => {
        throw new Error(`Saved ${what}, but could not read it back. ${error.message}`);
      });
      return this.labels.length <= seen + 1;
    });
  }

  undo() {
    this.#enqueue(async () => {
      if (!this.mayUndo) return true;
      const asked = { decision_id: this.decision.decision_id, seen_labels: this.labels.length };
      const what = `the undoing of your label on ${SIGNALS[this.signal].title(this.decision)}`;
      this.labels = (await save(what, `${this.signal}/withdraw-label`, asked)).labels;
      return true;
    });
  }

  // Shows what others have done since, unless a change is under way, which reads the labels itself.
  async refresh() {
    const before = this.#lastChange;
    if (this.isSaving) return;
    const labels = await this.#stored();
    if (before !== this.#lastChange) return;
    this.labels = labels;
    this.onChange();
  }

  async #stored() {
    const { decisions } = await call(`${this.signal}/find-decisions`, { id: this.decision.decision_id });
    return decisions[0]?.labels ?? [];
  }

  async #read() {
    this.labels = await this.#stored();
  }

  // `change` resolves to whether the changes behind it may go on. They may not after a failure or a colleague's
  // label, since they were made without sight of either.
  #enqueue(change) {
    const earlier = this.settled();
    this.#pending += 1;
    this.error = null;
    this.onChange();
    this.#lastChange = earlier
      .then((mayGoOn) => mayGoOn && change())
      .catch(async (error) => {
        this.error = error;
        await this.#read().catch(() => {});
        return false;
      })
      .finally(() => {
        this.#pending -= 1;
        this.onChange();
      });
  }
}

export function useLabelEditor(signal, decision) {
  const redraw = useRedraw();
  return useMemo(() => decision && new LabelEditor(signal, decision, redraw), [signal, decision]);
}
