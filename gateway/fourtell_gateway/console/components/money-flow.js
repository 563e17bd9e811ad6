// Who gained and who lost when a contract was run with simulated investors.

import { capitalised, count } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Bars, Table } from "./basics.js";

const rounded = (amount) => Number(amount.toPrecision(3));

const PARTY_NAMES = { elsewhere: "Other accounts", outsider: "An outsider" };
const nameOf = (party) => PARTY_NAMES[party] ?? capitalised(party);
const isInvestor = (party) => party.startsWith("investor");

// Every party but the contract. The investors come first, in the order in which they appear.
function balancesOf(payments) {
  const parties = new Set(payments.flatMap(({ payer, payee }) => [payer, payee]));
  parties.delete("contract");
  const total = (role, party) => payments.filter((each) => each[role] === party).reduce((sum, each) => sum + each.amount, 0);
  return [...parties]
    .sort((first, second) => isInvestor(second) - isInvestor(first))
    .map((party) => ({ party, paid: total("payer", party), received: total("payee", party) }));
}

function balanceBar({ party, paid, received }) {
  const net = rounded(received - paid);
  return {
    label: html`${nameOf(party)} <span class="faint">paid ${rounded(paid)}, got ${rounded(received)}</span>`,
    size: net,
    text: net === 0 ? "even" : `${net > 0 ? "gained" : "lost"} ${Math.abs(net)}`,
    tone: net < 0 ? "bad" : "good",
  };
}

export function MoneyFlow({ payments, terms }) {
  const bars = balancesOf(payments).map(balanceBar);
  const columns = [
    ["Day", ({ day }) => day],
    ["From", ({ payer }) => nameOf(payer)],
    ["To", ({ payee }) => nameOf(payee)],
    ["Amount", ({ amount }) => rounded(amount), "number"],
    ["Function", (payment) => html`<code>${payment.signature ?? payment.function}</code>`],
  ];
  return html`
    <h3>Simulated money flow, in ${terms?.asset === "token" ? "tokens" : "the chain's coin"}</h3>
    <div class="flow"><${Bars} rows=${bars} full=${Math.max(...bars.map(({ size }) => Math.abs(size))) || 1} /></div>
    <details><summary>${count(payments.length, "payment")}</summary><${Table} rows=${payments} columns=${columns} /></details>`;
}
