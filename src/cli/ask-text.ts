import type { Ask } from "../session/ask.ts";
import { reveal } from "../session/reveal.ts";

export function describeAsk({ id, kind, items, shown, reason }: Ask): string {
  const lines = [
    `\nAsk ${id}${shown.form === "arguments" ? `, for ${shown.tool}` : ""}`,
    // The margin keeps what is shown from passing for a line of ours.
    shown.text.trimEnd().replaceAll(/^/gm, "  │ "),
    kind === "plan" && "Go ahead with this plan? To have it changed, deny with a reason.",
    shown.form === "command" && shown.workdir && `In: ${oneLine(shown.workdir)}`,
    reason && `The agent says: ${oneLine(reason)}`,
    ...items.map(({ permission, subject, rule, unknown, always }) =>
      [
        `${permission} on ${oneLine(subject)}`,
        rule ? `rule "${rule.pattern}" in ${rule.source}` : "no rule matches",
        unknown && oneLine(unknown),
        always && `always allows "${oneLine(always)}"`,
      ]
        .filter(Boolean)
        .join("; "),
    ),
  ];
  return reveal(lines.filter(Boolean).join("\n"));
}

function oneLine(text: string): string {
  return text.replaceAll("\n", "⏎");
}
