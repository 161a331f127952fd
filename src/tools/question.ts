import { z } from "zod";
import description from "./question.md?raw";
import { defineTool, runtimeOf } from "./tool.ts";

const text = z.string().trim().min(1);
const oneQuestion = z.object({
  question: text,
  header: z.string().optional(),
  options: z.array(z.object({ label: text, description: z.string().optional() })).optional(),
  multiple: z.boolean().optional(),
});

export const question = defineTool({
  name: "question",
  description,
  input: z.object({ questions: z.array(oneQuestion).min(1) }),
  permission: "question",
  writes: false,
  repeatable: true,
  title: ({ questions }) => questions.map(({ header, question }) => oneLine(header || question)).join("; "),
  needs: async () => [{ permission: "question", subject: "*", always: "*" }],

  async run({ questions }, context) {
    const blocks = questions.map((one, index) => render(one, questions.length > 1 ? `Question ${index + 1}` : ""));
    const markdown = blocks.join("\n\n");
    return { output: `You asked:\n\n${markdown}\n\nThe reply:\n\n${await runtimeOf(context).askPeople(markdown)}` };
  },
});

/** Questions and options are numbered, so that a reply can be as short as "2". */
function render({ question, header = "", options = [], multiple }: z.output<typeof oneQuestion>, name: string): string {
  const heading = [name, oneLine(header)].filter(Boolean).join(": ");
  const choices = options.map(
    ({ label, description }, index) =>
      `${index + 1}. **${oneLine(label)}**${description ? `: ${oneLine(description)}` : ""}`,
  );
  const hint = multiple && choices.length > 1 && "You can choose more than one.";
  return [heading && `**${heading}**`, question, choices.join("\n"), hint].filter(Boolean).join("\n\n");
}

function oneLine(words: string): string {
  return words.replace(/\s+/g, " ").trim();
}
