import { reportTask } from "../tools/report-task.ts";
import type { Agent } from "./agent.ts";
import { headed } from "./instructions.ts";
import { suits } from "./natures.ts";
import build from "./prompts/build.md?raw";
import duplicatePr from "./prompts/duplicate-pr.md?raw";
import explore from "./prompts/explore.md?raw";
import { familyNotes } from "./prompts/families/notes.ts";
import general from "./prompts/general.md?raw";
import plan from "./prompts/plan.md?raw";
import report from "./prompts/report.md?raw";
import reportBack from "./prompts/report-back.md?raw";
import reportByTool from "./prompts/report-task.md?raw";
import review from "./prompts/review.md?raw";
import translator from "./prompts/translator.md?raw";
import triage from "./prompts/triage.md?raw";
import trust from "./prompts/trust.md?raw";

const PROMPTS = new Map(
  Object.entries({ build, plan, general, explore, translator, review, triage, "duplicate-pr": duplicatePr }),
);

type Reader = Pick<Agent, "name" | "profile" | "parent" | "config" | "model" | "policy" | "sandbox" | "offered">;

/** Each system message, in sections. A section's name tells the model which one has changed. */
export type SystemPrompt = readonly (readonly { readonly name: string; readonly text: string }[])[];

/** What differs between conversations comes last, so that providers can cache the rest for all of them. */
export function systemPrompt(agent: Reader, today: Date): SystemPrompt {
  const { name, profile, parent, config, model, sandbox } = agent;
  const role = profile.prompt ?? PROMPTS.get(name) ?? (parent ? general : build);
  const environment = [
    "# Environment",
    `Model: ${model.id}`,
    `Working directory: ${sandbox.root}`,
    sandbox.engine === "none" ? `Platform: ${process.platform}` : "Platform: a Linux sandbox",
    suits(name, "network")
      ? "Network: through a proxy. A host that is not yet allowed is refused, and a maintainer is asked about it."
      : "Network: none",
    `Date: ${today.toISOString().slice(0, 10)}`,
  ].join("\n");
  return [
    [
      { name: "Your role and method", text: role },
      { name: "Your habits", text: familyNotes(model.family) },
      { name: "Trust", text: trust },
      { name: "How to report", text: howToEnd(agent) },
    ],
    [
      { name: "The environment", text: environment },
      ...config.instructions.map((each) => ({ name: `The instructions in ${each.path}`, text: headed(each) })),
      { name: "Skills", text: skillList(agent) },
    ],
  ].map((sections) => sections.filter(({ text }) => text));
}

function howToEnd({ parent, offered }: Reader): string {
  if (parent) return reportBack;
  if (offered.includes(reportTask)) return reportByTool;
  // Any other concluding tool says itself how to end.
  return offered.some(({ concludes }) => concludes) ? "" : report;
}

function skillList({ config, policy }: Reader): string {
  const lines = [...config.skills.values()]
    .filter(
      ({ name, description }) => description && policy.judge({ permission: "skill", subject: name }).action !== "deny",
    )
    .map(({ name, description, folder }) => `- ${name} (${folder}): ${description}`);
  return lines.length > 0
    ? ["# Skills", "Load one with the skill tool when the task fits it.", ...lines].join("\n")
    : "";
}

export function paragraphs(texts: readonly string[]): string {
  return texts
    .map((text) => text.trim())
    .filter(Boolean)
    .join("\n\n");
}
