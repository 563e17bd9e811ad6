// What lies behind the verdict on a contract.

import { count, percent } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Callout, Facts } from "./basics.js";
import { MoneyFlow } from "./money-flow.js";

const code = (text) => text && html`<code>${text}</code>`;
const resemblance = ({ id, similarity }) => html`${code(id)}, ${percent(similarity)} alike`;

const AnalystVerdict = ({ key_name, note, given_on: original }) => html`
  <${Callout} tone="plain">Decided by ${key_name}${original && html` on the near copy ${resemblance(original)}`}. ${note}<//>`;

function factsOf({ terms = {}, proxies, nearest_scheme: nearest, deployer, activity = {} }) {
  const moved = (payments, total) => payments !== undefined && `${count(payments, "payment")}, ${count(total)} in all`;
  return [
    ["Token", code(terms.token)],
    ["Daily return", terms.daily_return > 0 && percent(terms.daily_return)],
    ["Referral levels", terms.referral_levels > 0 && terms.referral_levels],
    ["Owner's fee", terms.owner_fee > 0 && percent(terms.owner_fee)],
    ["Nearest known scheme", nearest && resemblance(nearest)],
    ["Can be upgraded by", code(proxies.find(({ upgrader }) => upgrader)?.upgrader)],
    ["Deployer", deployer && html`${code(deployer.address)}, with ${count(deployer.other_contracts, "other contract")}, ${count(deployer.flagged_contracts)} flagged`],
    ["Balance on the chain", activity.balance !== undefined && count(activity.balance)],
    ["Recent deposits", moved(activity.deposits, activity.deposited)],
    ["Recent payouts", moved(activity.payouts, activity.paid_out)],
  ];
}

export const ContractEvidence = (evidence) => html`
  ${evidence.analyst_verdict && html`<${AnalystVerdict} ...${evidence.analyst_verdict} />`}
  <p>${evidence.summary}</p>
  <${Facts} pairs=${factsOf(evidence)} />
  ${evidence.payments.length > 0 && html`<${MoneyFlow} ...${evidence} />`}
  ${evidence.findings.length > 0 && html`
    <h3>In the code</h3><ul>${evidence.findings.map(({ message }) => html`<li>${message}</li>`)}</ul>`}`;
