// The lists of a namespace, and which rules read each.

import { call } from "./api.js";

const LIST_TEST = /([\w.]+)\s+in\s+lists\.(\w+)/g;

// Every list that has an item or that a rule in force reads, by name. Each of its `readers` is a `rule` and the
// `field` that the rule looks up in it.
export async function loadLists() {
  const [{ lists }, { policy }] = await Promise.all([call("card/list-lists"), call("card/get-policy")]);
  const tests = policy.rules.flatMap((rule) => [...rule.when.matchAll(LIST_TEST)].map(([, field, list]) => ({ rule, field, list })));
  const names = new Set([...lists.map(({ name }) => name), ...tests.map(({ list }) => list)]);
  return [...names].sort().map((name) => ({
    name,
    items: lists.find((list) => list.name === name)?.items ?? 0,
    readers: tests.filter(({ list }) => list === name),
  }));
}
