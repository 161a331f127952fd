import { stripVTControlCharacters } from "node:util";

/** Outside text must not move the cursor, retitle the window or reverse a line. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replaceAll(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "");
}
