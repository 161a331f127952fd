import { literal, type Word } from "./syntax.ts";

export interface Arguments {
  /** By the name as listed, such as `-n` or `--signal`. An option that takes no value has an empty one. */
  readonly options: ReadonlyMap<string, Word>;
  readonly operands: readonly Word[];
}

/**
 * Separates options from operands as getopt does. `valued` lists the options that take a value, with spaces between.
 * A wrapper's options end at its first operand; other programs take them `anywhere`.
 */
export function splitArguments(words: readonly Word[], valued: string, anywhere = false): Arguments {
  const names = valued.split(" ");
  const options = new Map<string, Word>();
  const operands: Word[] = [];
  let ended = false;
  let waiting: string | undefined;
  for (const word of words) {
    const { text } = word;
    if (waiting) {
      options.set(waiting, word);
      waiting = undefined;
    } else if (ended || !text.startsWith("-")) {
      operands.push(word);
      ended ||= !anywhere;
    } else if (text === "--") {
      ended = true;
    } else if (text.startsWith("--")) {
      const [written = ""] = text.split("=", 1);
      const name = names.includes(written) ? written : names.find((known) => known.startsWith(written));
      options.set(name ?? written, after(word, written.length + 1));
      if (written === text) waiting = name;
    } else {
      for (let index = 1; index < text.length; index++) {
        const name = `-${text[index]}`;
        const takesValue = names.includes(name);
        options.set(name, takesValue ? after(word, index + 1) : literal(""));
        if (takesValue && index === text.length - 1) waiting = name;
        if (takesValue) break;
      }
    }
  }
  return { options, operands };
}

export function optionValue({ options }: Arguments, ...names: string[]): Word | undefined {
  return names.map((name) => options.get(name)).find(Boolean);
}

function after(word: Word, length: number): Word {
  return { text: word.text.slice(length), template: word.template.slice(length) };
}
