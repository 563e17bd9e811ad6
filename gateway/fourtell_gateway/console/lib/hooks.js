// Loading, saving and listening, shared by every page.

import { useEffect, useLayoutEffect, useRef, useState } from "./view.js";

// A reference that always holds the latest render's value, for callbacks that outlive a render.
export function useLatest(value) {
  const latest = useRef();
  latest.current = value;
  return latest;
}

// A function that renders the component again, for state that is kept outside it.
export function useRedraw() {
  const [, setState] = useState();
  return () => setState({});
}

export function useEvent(target, name, listener) {
  const latest = useLatest(listener);
  useLayoutEffect(() => {
    const listen = (event) => latest.current(event);
    target.addEventListener(name, listen);
    return () => target.removeEventListener(name, listen);
  }, [target, name]);
}

// Runs `action` every `seconds` while the tab is visible, and as soon as it becomes so.
export function useEvery(seconds, action) {
  const latest = useLatest(() => seconds && !document.hidden && action());
  useEvent(document, "visibilitychange", () => latest.current());
  useEffect(() => {
    const timer = seconds && setInterval(() => latest.current(), seconds * 1000);
    return () => clearInterval(timer);
  }, [seconds]);
}

// What `load` gives for `inputs`, as `{ data, error, reload }`; while it loads there is neither data nor error.
// An answer for earlier inputs is never shown. A reload keeps the data on the page until the new answer has come.
export function useLoad(load, inputs, refreshSeconds = 0) {
  const key = JSON.stringify(inputs);
  const [loaded, setLoaded] = useState({});
  const running = useRef(null);
  const latest = useLatest(async () => {
    const turn = (running.current = Symbol());
    const outcome = await Promise.resolve().then(load).then((data) => ({ data }), (error) => ({ error }));
    if (running.current !== turn) return;
    running.current = null;
    setLoaded({ key, ...outcome });
  });
  const reload = () => latest.current();
  useLayoutEffect(() => void reload(), [key]);
  useEvery(refreshSeconds, () => running.current || reload());
  return { ...(loaded.key === key && loaded), reload };
}

// Like `useLoad`, for a call that takes a page token and gives a `next_page_token`.
export function usePages(load, inputs, refreshSeconds = 0) {
  const key = JSON.stringify(inputs);
  const [trail, setTrail] = useState({});
  const tokens = trail.key === key ? trail.tokens : [];
  const page = useLoad(() => load(tokens.at(-1) ?? ""), [key, tokens], refreshSeconds);
  const nextToken = page.data?.next_page_token;
  return {
    ...page,
    number: tokens.length + 1,
    previous: tokens.length > 0 ? () => setTrail({ key, tokens: tokens.slice(0, -1) }) : null,
    next: nextToken ? () => setTrail({ key, tokens: [...tokens, nextToken] }) : null,
  };
}

// Runs one action at a time, as `{ run, clear, busy, data, error }`. A second one is dropped while the first runs.
export function useAction() {
  const [state, setState] = useState({});
  const running = useRef(null);
  async function run(action) {
    if (running.current) return;
    const turn = (running.current = Symbol());
    setState({ busy: true });
    const outcome = await action().then((data) => ({ data }), (error) => ({ error }));
    if (running.current !== turn) return;
    running.current = null;
    setState(outcome);
  }
  function clear() {
    running.current = null;
    setState({});
  }
  return { ...state, run, clear };
}

// `value`, once it has stayed the same for a moment.
export function useSettled(value, milliseconds) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

// Single-letter shortcuts. They work wherever the focus is, unless it is somewhere that takes letters.
export function useKeys(actions) {
  useEvent(document, "keydown", (event) => {
    const action = actions[event.key?.toLowerCase()];
    const isTyping = event.target.matches("input:not([type=checkbox], [type=number]), textarea") || document.querySelector("dialog[open]");
    if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat) action();
  });
}
