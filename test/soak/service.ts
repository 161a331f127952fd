import { appendFileSync, mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { startProgram } from "./programs.ts";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
const START_ATTEMPTS = 60;

/** The built `countersign serve` with a data folder of its own, not yet started. It restarts as under a supervisor. */
export function service(role: "web" | "worker", data: string, env: NodeJS.ProcessEnv) {
  mkdirSync(data);
  let program: ReturnType<typeof startProgram> | undefined;
  let closed = false;

  function hear(text) {
    appendFileSync(self.log, `${text}\n`);
    const line = text.startsWith("{") && text.endsWith("}") ? JSON.parse(text) : {};
    const thread = `${line.repository}#${line.thread}`;
    if (/^Run (started|resumed)$/.test(line.msg)) self.takings.push({ thread, at: performance.now(), open: true });
    if (/^Run (parked|queued|interrupted|ended)$/.test(line.msg)) {
      const taking = self.takings.find((each) => each.open && each.thread === thread);
      if (taking) taking.open = false;
    }
  }

  const self = {
    data,
    log: `${data}.log`,
    url: "",
    /** Each time that its log said it took a run up, and whether it still has it. */
    takings: [] as { thread: string; at: number; open: boolean }[],
    /** The last words of each process that ended by itself after it had started. */
    crashes: [] as string[],
    /** It refuses to start while PostgreSQL or Redis is down, and is then tried again. */
    async start() {
      for (let attempt = 1; !closed; attempt++) {
        const started = startProgram([process.execPath, CLI, "serve", "--role", role], {
          cwd: data,
          env: { ...env, COUNTERSIGN_DATA: data, LOG_FORMAT: "json" },
          ready: /listening on (http\S+)/,
          onLine: hear,
        });
        program = started;
        try {
          self.url = (await started.ready)[1];
          started.exited.then(
            (how) => started.dismissed || self.crashes.push(`${started.lastWords()}\nEnded with ${how}`),
          );
          return;
        } catch (error) {
          if (closed) return;
          if (attempt === START_ATTEMPTS || !/Redis|PostgreSQL|connection|Failed query/i.test(error.message))
            throw error;
          await sleep(500);
        }
      }
    },
    pid: () => program.pid,
    signal: (signal: NodeJS.Signals) => program.signal(signal),
    async kill() {
      const release = () => {
        for (const taking of self.takings) taking.open = false;
      };
      release();
      await program?.end();
      release();
    },
    close() {
      closed = true;
      return self.kill();
    },
  };
  return self;
}
