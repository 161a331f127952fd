import { z } from "zod";
import type { Need } from "../permission/rule.ts";
import description from "./skill.md?raw";
import { defineTool, type Tool, ToolError } from "./tool.ts";

interface Skill {
  readonly name: string;
  readonly folder: string;
  readonly body: string;
  readonly companions: readonly string[];
}

export function skillTool(skills: readonly Skill[]): Tool {
  const find = (name: string): Skill | undefined =>
    skills.find((skill) => skill.name === name) ??
    skills.find((skill) => skill.name.toLowerCase() === name.toLowerCase());

  return defineTool({
    name: "skill",
    description,
    input: z.object({ name: z.string().trim().min(1) }),
    permission: "skill",
    writes: false,
    repeatable: true,
    title: ({ name }) => name,

    async needs({ name }) {
      const skill = find(name);
      return skill ? [needOf(skill)] : [];
    },

    async run({ name }, context) {
      const skill = find(name);
      if (!skill) {
        const others = skills.filter((other) => context.allows(needOf(other))).map((other) => other.name);
        const advice = others.length > 0 ? `Use one of: ${others.join(", ")}.` : "Carry on without one.";
        throw new ToolError(`There is no skill ${JSON.stringify(name)}. ${advice}`);
      }
      const files = skill.companions.length > 0 ? ` Its other files:\n${skill.companions.join("\n")}` : "";
      return { output: `${skill.body.trim()}\n\nPaths in this skill are relative to ${skill.folder}.${files}` };
    },
  });
}

function needOf({ name }: Skill): Need {
  return { permission: "skill", subject: name, always: name };
}
