// Policy: the card rules, the lists that they read, and the earlier versions.

import { Heading, Tabs } from "../components/basics.js";
import { html } from "../lib/view.js";
import { Editor } from "./policy/editor.js";
import { History } from "./policy/history.js";
import { Lists } from "./policy/lists.js";

const TITLES = { rules: "Rules", lists: "Lists", history: "History" };
const VIEWS = { rules: Editor, lists: Lists, history: History };

export function Policy({ tab, query }) {
  const current = Object.hasOwn(VIEWS, tab) ? tab : "rules";
  return html`
    <${Heading} title="Policy">How a card payment's score becomes an action.<//>
    <${Tabs} page="policy" tabs=${TITLES} current=${current} />
    <${VIEWS[current]} query=${query} />`;
}
