import { z } from "zod";

export type Program = { cwd?: string; env?: Readonly<Record<string, string>> } & (
  | { command: readonly string[] }
  /** CommonJS source, which the tool host's own Node runs, so that the image needs none. */
  | {
      node: string;
      /** It reads from descriptor 3 and answers on 4. What it prints to standard output joins its errors. */
      sideLine?: true;
    }
);

/** A program that outlives the call that starts it. Bytes travel as base64, and only as fast as they are taken. */
export interface ChannelParams {
  "channel.open": { id: string; program: Program };
  /** Without `data`, it ends the program's input. */
  "channel.write": { id: string; data?: string };
  /** Waits for the program's next output, or its end. */
  "channel.read": { id: string };
  "channel.kill": { id: string };
}

const ending = z.object({
  /** `null` when a signal ended it, or it never started. */
  exitCode: z.int().nullable(),
  /** The end of what it wrote there. */
  stderr: z.string().max(10_000),
});
export type Ending = z.infer<typeof ending>;

export const channelResults = {
  "channel.open": z.null(),
  "channel.write": z.null(),
  "channel.read": z.union([z.object({ data: z.string() }), ending]),
  "channel.kill": z.null(),
};
