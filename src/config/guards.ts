// What guards can only be tightened: each of our own files binds everything that comes after it.
import type { Rule } from "../permission/rule.ts";
import { compileWildcard } from "../permission/wildcard.ts";
import { bothApprovers, isAmong } from "./approvers.ts";
import type { Budget } from "./config.ts";
import type { Layer } from "./layer.ts";
import { liftedDenies } from "./rules/held.ts";

/** What the operator's file, the owner's or `.github/agent.yml` says by itself. */
export interface OwnFile extends Pick<Layer, "settings" | "rules" | "agents"> {
  /** Set for `.github/agent.yml`. */
  readonly ofRepository?: boolean;
  /** The file and line of a key, such as `budget`, `usd`. */
  placeOf(...key: string[]): string;
}

const BUDGET_KEYS: readonly (keyof Budget)[] = ["usd", "steps", "minutes", "tokens"];

type Warn = (text: string) => void;

/** The joined layers, with each attempt to loosen a guard undone and named in a warning. */
export function holdGuards(layer: Layer): Layer {
  const { files, settings } = layer;
  const warnings = new Set(layer.warnings);
  const warn: Warn = (text) => void warnings.add(text);
  for (const text of [...liftedDenies(layer), ...widenedServers(files)]) warn(text);
  const stored = holds(files, "transcript", ({ transcript }) => transcript && transcript === "store", warn);
  const uncached = holds(
    files,
    "setup_cache",
    ({ setup_cache: it }) => (it?.enabled == null ? null : !it.enabled),
    warn,
  );
  return {
    ...layer,
    settings: {
      ...settings,
      ...budgetsOf(layer, warn),
      approvers: approversOf(files, warn),
      ...(stored && { transcript: "store" }),
      ...(uncached && { setup_cache: { ...settings.setup_cache, enabled: false } }),
    },
    // The operator's own limits come last, so they have the last word.
    ceiling: [...askedExtensions(layer, warn), ...layer.ceiling],
    warnings: [...warnings],
  };
}

/** Whether a file has made the safer of two choices. `isSafer` gives nothing for a file that makes none. */
function holds(
  files: readonly OwnFile[],
  key: string,
  isSafer: (settings: Layer["settings"]) => boolean | null | undefined,
  warn: Warn,
): boolean {
  const first = files.find(({ settings }) => isSafer(settings));
  if (!first) return false;
  for (const later of files.slice(files.indexOf(first))) {
    if (isSafer(later.settings) === false)
      warn(`${later.placeOf(key)}: This ${key} is ignored. The one at ${first.placeOf(key)} holds.`);
  }
  return true;
}

function approversOf(files: readonly OwnFile[], warn: Warn): string[] | undefined {
  let held: string[] | undefined;
  const places: string[] = [];
  for (const { settings, placeOf } of files) {
    const wanted = settings.approvers;
    if (!wanted) continue;
    const [earlier = wanted, place] = [held, placeOf("approvers")];
    if (!wanted.every((entry) => isAmong(entry, earlier)))
      warn(`${place}: These approvers add nobody. Those at ${places.join(" and ")} hold.`);
    const both = held ? bothApprovers(held, wanted) : wanted;
    if (both.length === 0) continue;
    held = both;
    places.push(place);
  }
  return held;
}

function budgetsOf({ files, settings }: Layer, warn: Warn): Pick<Layer["settings"], "budget" | "triage"> {
  const [budget, triage] = [{ ...settings.budget }, { ...settings.triage?.budget }];
  // Where `limits.budget` has the key, that is the cap instead.
  for (const key of BUDGET_KEYS.filter((key) => !settings.limits?.budget?.[key])) {
    const ofRun = files.map((file) => amountAt(file.settings.budget?.[key], file.placeOf("budget", key)));
    const ofTriage = files.map((file) =>
      amountAt(file.settings.triage?.budget?.[key], file.placeOf("triage", "budget", key)),
    );
    const triageCaps = ofTriage.map((amount, index) => amount ?? ofRun[index]);
    budget[key] = lastWithin(ofRun, ofRun, `budget.${key}`, warn);
    triage[key] = lastWithin(ofTriage, triageCaps, `triage.budget.${key}`, warn);
  }
  return { budget, triage: { ...settings.triage, budget: triage } };
}

type Amount = { readonly value: number; readonly place: string } | undefined;

function amountAt(value: number | null | undefined, place: string): Amount {
  return value ? { value, place } : undefined;
}

/** The last amount that a file wants, held to the caps of the files before it. Both lists are by file. */
function lastWithin(wanted: readonly Amount[], caps: readonly Amount[], key: string, warn: Warn): number | undefined {
  let result: number | undefined;
  for (const [index, amount] of wanted.entries()) {
    if (!amount) continue;
    const earlier = caps.slice(0, index).flatMap((cap) => cap ?? []);
    const [cap] = earlier.sort((a, b) => a.value - b.value);
    result = Math.min(amount.value, cap?.value ?? Infinity);
    if (cap && result < amount.value) warn(`${amount.place}: ${key} is held to ${result}, by ${cap.place}.`);
  }
  return result;
}

/** A later `budget: allow` would renew a budget without end, so it asks instead. */
function askedExtensions({ files, settings, rules, agents }: Layer, warn: Warn): Rule[] {
  const rulesOf = (part: Pick<Layer, "rules" | "agents">): Rule[] => [
    ...part.rules,
    ...part.agents.flatMap(({ permission }) => permission),
  ];
  const renewals = rulesOf({ rules, agents }).filter((rule) => rule.permission === "budget" && rule.action === "allow");
  // A repository's budget is its own to renew.
  const binding = files.filter((file) => !file.ofRepository);
  return BUDGET_KEYS.filter((key) => !settings.limits?.budget?.[key]).flatMap((key) =>
    binding.flatMap((file, index): Rule[] => {
      const ofKey = renewals.filter(({ pattern }) => compileWildcard(pattern)(key));
      const own = new Set(binding.slice(0, index + 1).flatMap(rulesOf));
      const [later] = ofKey;
      if (!later || !file.settings.budget?.[key] || own.has(later)) return [];
      const source = file.placeOf("budget", key);
      warn(`${later.source}: This rule cannot renew budget.${key}, which is set at ${source}. The run asks instead.`);
      return [{ permission: "budget", pattern: key, action: "ask", source }];
    }),
  );
}

/** `joinServers` has ignored these entries. */
function widenedServers(files: readonly OwnFile[]): string[] {
  const [operator, ...others] = files;
  return others.flatMap(({ settings, placeOf }) =>
    Object.entries(settings.mcp ?? {}).flatMap(([name, later]) => {
      const declared = operator?.settings.mcp?.[name];
      if (!declared?.url || !later || later.command) return [];
      if (!later.repositories && !(later.enabled && declared.enabled === false)) return [];
      return `${placeOf("mcp", name)}: Only the entry at ${operator?.placeOf("mcp", name)} says whom this server serves.`;
    }),
  );
}
