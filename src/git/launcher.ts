// A process of its own, which starts git for the worker. See `launch.ts`.
import { type ChildProcess, execFile } from "node:child_process";
import type { Exit, Order } from "./launch.ts";

const NO_ROOM = ["EAGAIN", "ENOMEM", "EMFILE", "ENFILE"];

const running = new Map<number, ChildProcess>();

process.on("message", ({ id, command }: Order) => {
  if (!command) return void running.get(id)?.kill();
  const { args, env, input, maxBytes } = command;
  const finish = (exit: Exit): void => {
    running.delete(id);
    if (process.connected) process.send?.({ id, exit });
  };
  try {
    const child = execFile("git", args, { env, maxBuffer: maxBytes, encoding: "buffer" }, (error, output, errors) => {
      const code = error ? error.code : 0;
      const exitCode = typeof code === "number" ? code : -1;
      const overflowed = error?.message.startsWith("stdout maxBuffer");
      const cutShort = NO_ROOM.includes(String(code));
      finish({
        exitCode,
        output,
        overflowed,
        cutShort,
        errors: errors.toString().slice(-2000).trim() || error?.message,
      });
    });
    running.set(id, child);
    // When git stops reading early, its exit code says why.
    child.stdin?.on("error", () => {}).end(input);
  } catch (error) {
    // An argument that no program can take must not cost other runs their commands.
    finish({ exitCode: -1, output: Buffer.alloc(0), errors: (error as Error).message });
  }
});

process.on("disconnect", () => {
  for (const child of running.values()) child.kill();
});
