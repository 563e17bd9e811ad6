// A candidate beside the active model, on the same stored decisions.

import { Callout, Notes, Table } from "../../components/basics.js";
import { capitalised, count, percent } from "../../lib/format.js";
import { html } from "../../lib/view.js";

const FINDINGS = {
  FINDING_TOO_FEW_LABELS: { tone: "warn", text: "There are too few labels to say which model is better." },
  FINDING_NO_CLEAR_DIFFERENCE: { tone: "plain", text: "The labels show no clear difference between the two models." },
  FINDING_BETTER: { tone: "good", text: "The candidate is measurably better." },
  FINDING_WORSE: { tone: "bad", text: "The candidate is measurably worse." },
};
const MEASURES = { pr_auc: "PR-AUC (more is better)", accuracy: "Accuracy (more is better)", brier: "Brier score (less is better)" };

const figure = (number) => number.toFixed(3).replace("-", "−");

export const Finding = ({ finding }) => html`<${Callout} tone=${FINDINGS[finding].tone}>${FINDINGS[finding].text}<//>`;

export function Comparison({ active, candidate, finding, decisions, disagreements, labelled, measures, shares, notes }) {
  const [activeTitle, candidateTitle] = [html`Active <code>${active}</code>`, html`Candidate <code>${candidate}</code>`];
  const measureColumns = [
    ["Measure", ({ name }) => MEASURES[name] ?? name],
    [activeTitle, (each) => figure(each.active), "number"],
    [candidateTitle, (each) => figure(each.candidate), "number"],
    ["95% interval of the difference", (each) => `${figure(each.difference_low)} to ${figure(each.difference_high)}`, "number"],
  ];
  const shareColumns = [
    ["Share of traffic", ({ result }) => capitalised(result)],
    [activeTitle, (each) => percent(each.active), "number"],
    [candidateTitle, (each) => html`<span class=${each.sharp && "bad"}>${percent(each.candidate)}${each.sharp && ", a sharp change"}</span>`, "number"],
  ];
  return html`
    <${Finding} finding=${finding} />
    <p>
      ${decisions > 0
        ? `The two disagree on ${count(disagreements)} of ${count(decisions, "decision")}, and ${count(labelled)} of those decisions have a label.`
        : "This namespace has no decision to compare them on."}
    </p>
    ${measures.length > 0 && html`<${Table} rows=${measures} columns=${measureColumns} />`}
    ${shares.length > 0 && html`<${Table} rows=${shares} columns=${shareColumns} />`}
    <${Notes} texts=${notes} />`;
}
