import { stripVTControlCharacters } from "node:util";

/** Outside text must not move the cursor, retitle the window or reverse a line. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replaceAll(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "");
}

/** Ends the process quietly once nobody reads its output, as after `| head`. */
export function endWithReader(): void {
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
    process.exit();
  });
}
