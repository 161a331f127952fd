import type { Job, Report, Settled } from "./protocol.ts";

/**
 * The script's world. This function's text is evaluated inside QuickJS, so it can use nothing from around it.
 * It gives the function that hands the script its results and the one that reports where the script has got to.
 *
 * Nothing here varies between two runs of a job, which is how a resumed script arrives at the same calls again.
 */
export function guest(job: Job, send: (line: string) => void): { settle(results: Settled[]): void; pause(): void } {
  const { stringify, parse } = JSON;
  const tell = (report: Report): void => send(stringify(report));
  const isError = (value: unknown): value is Error => value instanceof Error;
  const show = (value: unknown): string =>
    typeof value === "string" || isError(value)
      ? String(value)
      : (stringify(value, (_, part) => {
          if (part instanceof Map || part instanceof Set) return [...part];
          return typeof part === "bigint" || isError(part) ? String(part) : part;
        }) ?? String(value));

  let logRoom = job.logChars;
  function log(...values: unknown[]): void {
    if (logRoom < 0) return;
    const line = values.map(show).join(" ");
    tell({ log: line.length < logRoom ? line : `${line.slice(0, logRoom)}\n[Later logs are dropped.]` });
    logRoom = line.length < logRoom ? logRoom - line.length - 1 : -1;
  }

  function search(query: unknown): string[] {
    const words =
      String(query ?? "")
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu) ?? [];
    const hits = (text: string): number => words.filter((word) => text.toLowerCase().includes(word)).length;
    return job.listings
      .map(({ server, name, text }) => ({ text, score: 3 * hits(`${server} ${name}`) + hits(text) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .slice(0, 10)
      .map(({ text }) => text);
  }

  let waiting: { tool: number; input: Record<string, unknown>; resolve(settled: Settled): void }[] = [];
  async function call(tool: number, input: unknown): Promise<unknown> {
    if (typeof input !== "object" || Array.isArray(input)) throw new TypeError("A tool takes one object.");
    const copy = parse(stringify(input));
    const { failed, output } = await new Promise<Settled>((resolve) => waiting.push({ tool, input: copy, resolve }));
    if (failed) throw new Error(output);
    try {
      return /^\s*[[{]/.test(output) ? parse(output) : output;
    } catch {
      return output;
    }
  }

  /** Takes `get-sum` for `get_sum`, and names what is missing, where the engine would say "not a function". */
  const namespace = (path: string, members: object): object =>
    new Proxy(members, {
      get(target, key) {
        if (typeof key === "symbol") return undefined;
        const found = Reflect.get(target, key) ?? Reflect.get(target, key.replace(/[^\w$]/g, "_"));
        if (found || key === "then" || key === "toJSON") return found;
        throw new ReferenceError(`There is no ${path}.${key}. Look for it with search("words").`);
      },
    });
  const tools = Object.create(null);
  for (const [index, { server, name }] of job.listings.entries()) {
    tools[server] ??= namespace(`tools.${server}`, Object.create(null));
    tools[server][name] = (input: unknown) => call(index, input ?? {});
  }

  let seed = (job.now % 2147483646) + 1;
  Math.random = () => {
    seed = (seed * 48271) % 2147483647;
    return (seed - 1) / 2147483646;
  };
  const console = { log, info: log, warn: log, error: log, debug: log };
  Object.assign(globalThis, { tools: namespace("tools", tools), search, console });

  let ending: Report | undefined;
  const AsyncFunction = call.constructor as FunctionConstructor;
  (async () => {
    try {
      const value = await AsyncFunction(job.code)();
      ending = { value: value === undefined ? "" : show(value) };
    } catch (error) {
      // The constructor puts two lines before the code. With no memory left for an error, the engine throws `null`.
      const line = Number(isError(error) && /<input>:(\d+)/.exec(error.stack ?? "")?.[1]) - 2;
      ending = { error: `${show(error ?? "out of memory")}${line > 0 ? ` (line ${line})` : ""}` };
    }
  })();

  return {
    settle(results) {
      for (const [index, result] of results.entries()) waiting[index]?.resolve(result);
      waiting = [];
    },
    pause() {
      // A call that the script did not wait for is still made, unless the script has failed.
      if (waiting.length > 0 && !(ending && "error" in ending)) tell({ calls: waiting });
      else tell(ending ?? { error: "It waits for a promise that nothing will settle." });
    },
  };
}
