// The one item that an analyst has in front of them, and their claim on it.
//
// The item changes only when the analyst asks for another: never after a verdict, a refresh or a colleague's work.
// So a second press or a correction lands on the item that was read.

import { call, may } from "../../lib/api.js";
import { useEvery, useLatest } from "../../lib/hooks.js";
import { useLabelEditor } from "../../lib/labels.js";
import { useLayoutEffect, useMemo, useState } from "../../lib/view.js";

// Each tab claims for itself, even if several share a key.
const CLAIMANT = crypto.getRandomValues(new Uint32Array(4)).join("-");
const RENEW_SECONDS = 5;
const MOST_SKIPPED = 1000;

// Claims are sent one at a time, or a late renewal would take back the item that has just been left.
let lastClaim = Promise.resolve();

// The review, with `claimed_by` if someone else holds it, or undefined if there is none. A key that cannot give
// verdicts claims nothing.
async function claim(signal, asked) {
  if (!may("label")) {
    const { reviews } = await call(`${signal}/list-reviews`, { ...asked.queue, page_size: 200 });
    const isWanted = ({ decision_id }) => (asked.decision_id ? decision_id === asked.decision_id : !asked.skipped.includes(decision_id));
    return reviews.find(isWanted);
  }
  lastClaim = lastClaim.catch(() => {}).then(() => call(`${signal}/claim-review`, { claimant: CLAIMANT, ...asked }));
  return (await lastClaim).review;
}

async function openById(signal, decision_id) {
  const waiting = await claim(signal, { decision_id });
  return waiting ?? (await call(`${signal}/find-decisions`, { id: decision_id })).decisions[0];
}

// `queue` holds the order and the filters. `item` is undefined until the first answer, and null if nothing is free.
export function useDesk(signal, queue) {
  const [{ item, heldBy, isMoving, error }, setState] = useState({});
  const update = (fields) => setState((state) => ({ ...state, ...fields }));
  const editor = useLabelEditor(signal, item);
  // These change at once, where state would wait for the next render and let a quick second key through.
  const trail = useMemo(() => ({ isMoving: false, skipped: [], visited: [] }), []);
  const shown = useLatest(item);

  async function moveTo(find, { remember = true } = {}) {
    if (trail.isMoving) return;
    trail.isMoving = true;
    update({ isMoving: true });
    try {
      // A verdict that could not be saved stays on the screen, with its error.
      if (editor && !(await editor.settled())) return update({ isMoving: false });
      const found = (await find()) ?? null;
      if (item && remember) trail.visited.push(item.decision_id);
      setState({ item: found, heldBy: found?.claimed_by });
    } catch (error) {
      update({ isMoving: false, error });
    }
  }
  // Keys work again only once the new item is on the screen.
  useLayoutEffect(() => void (trail.isMoving = Boolean(isMoving)));

  const next = () => moveTo(() => {
    if (item && !editor.standing) {
      trail.skipped = [...trail.skipped.filter((id) => id !== item.decision_id), item.decision_id].slice(-MOST_SKIPPED);
    }
    return claim(signal, { queue, skipped: trail.skipped });
  });

  async function renew() {
    if (trail.isMoving) return;
    if (!item) return next();
    try {
      const waiting = await claim(signal, { decision_id: item.decision_id });
      if (shown.current === item) update({ heldBy: waiting?.claimed_by, error: null });
      // It waits exactly as long as it has no label, so otherwise someone else has been at it.
      if (Boolean(waiting) === Boolean(editor.standing)) await editor.refresh();
    } catch (error) {
      update({ error });
    }
  }

  useLayoutEffect(() => void next(), []);
  useEvery(RENEW_SECONDS, renew);

  return {
    item,
    editor,
    heldBy,
    isMoving,
    error,
    next,
    open: (decisionId) => decisionId === item?.decision_id || moveTo(() => openById(signal, decisionId)),
    back: trail.visited.length > 0 ? () => moveTo(() => openById(signal, trail.visited.pop()), { remember: false }) : null,
    // Runs a change to the labels, unless the item is about to be replaced.
    edit: (change) => editor && may("label") && !trail.isMoving && change(editor),
  };
}
