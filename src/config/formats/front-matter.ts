import { LIMITS } from "../limits.ts";
import { ConfigError } from "../problems.ts";
import { isMapping, type Located } from "./located.ts";
import { decode, type SourceFile } from "./source.ts";
import { parseYaml } from "./yaml.ts";

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^(?:---|\.\.\.)[ \t]*$/m;
/** An opening below a fence, or below titles and comments. After prose it could be an example in a prompt. */
const LATE_OPENING = /^\s*(?:```\w*\s*|(?:#.*\n\s*|<!--(?:(?!-->)[\s\S])*-->\s*)+)---[ \t]*\n/;
/** Generated descriptions hold these, with lines such as `user: …` that are not indented. */
const EXAMPLE = /<example>(?:(?!<example>)[\s\S])*?<\/example>/g;
const STATES_FIELDS = /^(?:name|description|mode|model|agent|permissions?|tools):/m;
const STATES_RULES = /^[ \t]*["']?(?:permissions?|tools)["']?[ \t]*:/im;

/** Splits a Markdown file. Throws a `ConfigError` if the front matter is past repair. */
export function parseFrontMatter(file: SourceFile): { fields: Located; body: string } {
  const text = decode(file);
  const refuse = (message: string): ConfigError => new ConfigError([{ file: file.path, line: 1, message }]);
  const opening = OPENING.exec(text)?.[0];
  if (!opening) {
    if (hasLateFrontMatter(text)) {
      throw refuse("The front matter must come first. Remove the title, comment or Markdown fence above its --- line.");
    }
    return { fields: { value: null, line: 1, children: new Map() }, body: text.trim() };
  }

  const rest = text.slice(opening.length);
  const closing = CLOSING.exec(rest);
  if (!closing) throw refuse("The front matter never ends. Close it with a --- line.");
  if (closing.index > LIMITS.frontMatterBytes) {
    throw refuse(`The front matter is larger than ${LIMITS.frontMatterBytes / 1024} KiB. Move long text below it.`);
  }
  // Blank lines stand in for the opening, so that lines keep their numbers.
  const yaml = opening.replace(/[^\n]/g, "") + rest.slice(0, closing.index);
  const fields = attempt(yaml) ?? parseYaml({ path: file.path, bytes: Buffer.from(repair(yaml)) });
  if (fields.value !== null && !isMapping(fields)) throw refuse("Write each line of the front matter as key: value.");
  return { fields, body: rest.slice(closing.index + closing[0].length).trim() };
}

/** Taken for the body, it would lose its rules without a word. */
function hasLateFrontMatter(text: string): boolean {
  const opening = LATE_OPENING.exec(text)?.[0];
  if (!opening) return false;
  const [block = "", body] = text.slice(opening.length).split(CLOSING, 2);
  return body !== undefined && STATES_FIELDS.test(block);
}

/** People write `description: Use when: tests fail`. Such a field becomes a string, unless it may hold a rule. */
function repair(yaml: string): string {
  const indented = yaml.replace(EXAMPLE, (example) => example.replaceAll("\n", "\n "));
  const fields = indented.split(/^(?=[\w-]+:(?:\s|$))/m).map((field) => {
    const key = /^[\w-]+:/.exec(field)?.[0];
    if (!key || STATES_RULES.test(field) || attempt(field)) return field;
    return `${key} ${JSON.stringify(field.slice(key.length).trim())}${field.replace(/[^\n]/g, "")}`;
  });
  return fields.join("");
}

function attempt(yaml: string): Located | undefined {
  try {
    return parseYaml({ path: "", bytes: Buffer.from(yaml) });
  } catch (error) {
    if (error instanceof ConfigError) return undefined;
    throw error;
  }
}
