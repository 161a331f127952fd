import { printParseErrorCode, visit } from "jsonc-parser";
import { ConfigError, quote } from "../problems.ts";
import { type Located, objectToKey, objectToSize } from "./located.ts";
import { decode, pastingFix, type SourceFile } from "./source.ts";

/** In JSON the last of two equal keys wins. At or below these, the one that lost could be a deny. */
const MAY_HOLD_RULES = /^(?:permissions?|tools|agents?|mode)$/;

interface Open {
  readonly key: string;
  readonly line: number;
  readonly children: Map<string, Located>;
}

/** JSON with comments and trailing commas. Throws a `ConfigError` for anything else, or past a limit. */
export function parseJsonc(file: SourceFile): Located {
  const text = decode(file);
  const refuse = (line: number, message: string): ConfigError => new ConfigError([{ file: file.path, line, message }]);
  const top = new Map<string, Located>();
  const open: Open[] = [];
  let property: { key: string; line: number } | undefined;
  let values = 0;

  function begin(index: number): Open {
    const place = property ?? { key: `${open.at(-1)?.children.size ?? 0}`, line: index + 1 };
    property = undefined;
    const excess = objectToSize(open.length, ++values);
    if (excess) throw refuse(place.line, excess);
    return { ...place, children: new Map() };
  }
  function end({ key, line, children }: Open, value: unknown): void {
    (open.at(-1)?.children ?? top).set(key, { value, line, children });
  }
  function close(shape: (entries: (readonly [string, unknown])[]) => unknown): void {
    const node = open.pop() as Open;
    end(node, shape([...node.children].map(([key, { value }]) => [key, value])));
  }

  visit(
    text,
    {
      onObjectBegin: (_offset, _length, index) => void open.push(begin(index)),
      onArrayBegin: (_offset, _length, index) => void open.push(begin(index)),
      onObjectEnd: () => close(Object.fromEntries),
      onArrayEnd: () => close((entries) => entries.map(([, value]) => value)),
      onLiteralValue: (value, _offset, _length, index) => end(begin(index), value),
      onObjectProperty(key, _offset, _length, index) {
        const guarded = [key, ...open.map((node) => node.key)].some((name) => MAY_HOLD_RULES.test(name));
        const objection = objectToKey(key, guarded ? open.at(-1)?.children.get(key) : undefined);
        if (objection) throw refuse(index + 1, objection);
        property = { key, line: index + 1 };
      },
      // The line is not quoted, since these files hold keys to services.
      onError(code, offset, length, index, column) {
        const cause = printParseErrorCode(code)
          .replace(/\B[A-Z]/g, " $&")
          .toLowerCase();
        const fix = pastingFix(text.slice(offset, offset + length)) ?? "Check the commas, double quotes and brackets.";
        throw refuse(index + 1, `This is not valid JSON: ${quote(cause)} at column ${column + 1}. ${fix}`);
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return top.get("0") ?? { value: null, line: 1, children: new Map() };
}
