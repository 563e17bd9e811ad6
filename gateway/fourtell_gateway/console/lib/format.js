// Numbers, times and names, as the console writes them. Every time is in UTC.

const DAY = 86_400_000;
const SIGNED = new Intl.NumberFormat("en", { signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2 });

export const count = (number, noun = "") =>
  `${number.toLocaleString("en")} ${noun}${noun && number !== 1 ? "s" : ""}`.trim();
export const signed = (number) => SIGNED.format(number).replace("-", "−");
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
export const when = (time) => `${time.slice(0, 16).replace("T", " ")} UTC`;
export const whenExactly = (time) => `${time.slice(0, 19).replace("T", " ")} UTC`;

export function percent(share) {
  if (share === undefined) return "unknown";
  if (share > 0 && share < 0.001) return "<0.1%";
  return share > 0.999 && share < 1 ? ">99.9%" : `${(share * 100).toFixed(1)}%`;
}

export function money({ amount, currency }) {
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: 3 };
  return `${amount.toLocaleString("en", digits)} ${currency?.toUpperCase() ?? ""}`.trim();
}

// ACTION_REVIEW becomes "Review", and not_sarcastic "Not sarcastic".
export const inWords = (name) =>
  capitalised(name.replace(/^(ACTION|VERDICT|SENTIMENT|FINDING|OUTCOME)_/, "").replaceAll("_", " ").toLowerCase());

export const dateDaysAgo = (days) => new Date(Date.now() - days * DAY).toISOString().slice(0, 10);

// A request's `start_time` and `end_time` for two dates, of which both are included and either may be missing.
export const timeRange = (from, to) => ({
  start_time: from ? new Date(from).toJSON() : undefined,
  end_time: to ? new Date(Date.parse(to) + DAY).toJSON() : undefined,
});
