// Signing in, at first and again when a key stops working.

import { session, signIn, signOut } from "../lib/api.js";
import { useAction } from "../lib/hooks.js";
import { html, useLayoutEffect, useRef } from "../lib/view.js";
import { Callout, Note, Problem } from "./basics.js";
import { Dialog, Form } from "./forms.js";

function KeyForm({ children }) {
  const [signingIn, input] = [useAction(), useRef()];
  useLayoutEffect(() => input.current.focus(), []);
  return html`
    <${Form} onSubmit=${({ key }) => signingIn.run(() => signIn(key.trim()))}>
      <label>Key<input ref=${input} name="key" type="password" required autocomplete="off" /></label>
      <div class="row"><button class="primary" disabled=${signingIn.busy}>Sign in</button>${children}</div>
      <${Problem} error=${signingIn.error} />
    <//>`;
}

// `earlierError` is why the key that this tab had kept could not be used.
export const SignIn = ({ earlierError }) => html`
  <section class="card narrow">
    <h1>Sign in</h1>
    <p class="lead">Use an API key. It stays in this tab.</p>
    ${earlierError && html`<${Callout}>This tab's earlier key could not be used: ${earlierError.message}<//>`}
    <${KeyForm} />
    <${Note}>
      <code>fourtell up</code> keeps its key in <code>~/.fourtell/api.key</code>,
      and <code>fourtell keys create NAME</code> makes one for each person.
    <//>
  </section>`;

export const KeyRefused = () => html`
  <${Dialog} title="Your key no longer works">
    <p>The key “${session.account.name}” has been revoked. Sign in with another to go on from here.</p>
    ${session.unsaved.length > 0
      ? html`<${Callout} tone="bad">This was not saved:<ul>${session.unsaved.map((what) => html`<li>${what}</li>`)}</ul><//>`
      : html`<${Note}>No change that you sent was lost.<//>`}
    <${KeyForm}><button type="button" onClick=${signOut}>Sign out</button><//>
  <//>`;
