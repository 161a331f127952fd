import type { Answer, Ask, AskItem } from "../../session/ask.ts";
import { reveal, revealLine } from "../../session/reveal.ts";
import { code, fenced, inline, link, list, prose, quoted } from "./markup.ts";

export const TOPICS: Readonly<Record<Ask["kind"], string>> = {
  call: "to make a call",
  network: "to reach hosts",
  publish: "to publish changes",
  push: "to push although the checks failed",
  budget: "to go on past the budget",
  question: "a question",
  plan: "for approval of a plan",
};

const VERDICTS: Readonly<Record<Answer["verdict"], string>> = {
  approve: "Approved",
  always: "Approved with `always`",
  deny: "Denied",
  reply: "Answered",
  expired: "Expired",
  withdrawn: "Withdrawn",
};

export function renderAsk(ask: Ask): string {
  const blocks = [
    `**Asked** ${TOPICS[ask.kind]} (${code(ask.id)}):`,
    ...renderShown(ask),
    list(ask.items.map(describeItem)),
    ask.reason?.trim() && `The agent's reason:\n\n${quoted(prose(ask.reason))}`,
  ];
  return blocks.filter(Boolean).join("\n\n");
}

/** `ask` is absent when an earlier run opened it. */
export function renderAnswer(answer: Answer & { readonly ask: string }, ask: Ask | undefined): string {
  const { verdict, by, text, request, releasedBy } = answer;
  const who = by ? ` by ${link(inline(by), request?.origin.url ?? "")}` : "";
  const release = releasedBy ? `, through \`always\` on ${code(releasedBy)}` : "";
  const granted = verdict === "always" && ask ? ask.items : [];
  const allowed = list(
    granted.flatMap(({ permission, always }) => (always ? `${code(permission)}: ${exact(always)}` : [])),
  );
  const blocks = [
    `**${VERDICTS[verdict]}**${who} (${code(answer.ask)})${release}.`,
    text?.trim() && quoted(prose(text)),
    allowed && `Allowed for the rest of the session:\n\n${allowed}`,
  ];
  return blocks.filter(Boolean).join("\n\n");
}

function renderShown({ shown }: Ask): string[] {
  const text = reveal(shown.text);
  switch (shown.form) {
    case "command":
      return [fenced(text), shown.workdir ? `In the folder ${exact(shown.workdir)}.` : ""];
    case "hosts":
    case "output":
      return [fenced(text)];
    case "diff":
      return [fenced(text, "diff")];
    case "arguments":
      return [`The arguments of ${exact(shown.tool)}:`, fenced(text, "json")];
    case "statement":
    case "prose":
      return [quoted(prose(text))];
  }
}

function describeItem({ permission, subject, unknown, rule }: AskItem): string {
  const cause = rule ? `the rule ${exact(rule.pattern)} from ${exact(rule.source)}` : "no rule covers it";
  const notes = [rule?.because, unknown && `It cannot be known in advance: ${unknown}`];
  return [
    `${code(permission)} ${exact(subject)}: ${cause}.`,
    ...notes.flatMap((note) => (note ? inline(note) : [])),
  ].join(" ");
}

function exact(text: string): string {
  return code(revealLine(text));
}
