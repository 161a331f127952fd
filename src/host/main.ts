// The tool host: answers the worker's calls over stdio, from inside the sandbox.
import { setMaxListeners } from "node:events";
import { mkdirSync } from "node:fs";
import {
  type CancellationToken,
  createMessageConnection,
  ErrorCodes,
  type Message,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import {
  type Call,
  type EgressSettings,
  type HostSettings,
  MAX_MESSAGE_BYTES,
  NOTIFICATIONS,
  OPEN_EGRESS,
} from "../sandbox/protocol/wire.ts";
import { openEgress } from "./egress.ts";
import { createHome } from "./home.ts";
import { enforceLimits } from "./limits/limits.ts";
import { comesFromSandbox } from "./ports.ts";
import { handlers } from "./table.ts";
import { adoptImageVariables, configureVariables, egressVariables } from "./variables.ts";

const settings: HostSettings = JSON.parse(process.argv[2] ?? "");
const { root, scratch, home, ripgrep, node = [process.execPath], variables = {}, lifetimeMs } = settings;
process.chdir(root);
mkdirSync(scratch, { recursive: true });
adoptImageVariables();
configureVariables(createHome(settings), variables);
const limits = enforceLimits(settings.limits);

const closing = new AbortController();
setMaxListeners(0, closing.signal);
process.on("exit", () => closing.abort());
process.on("SIGTERM", () => process.exit(143));
process.stdin.on("end", () => process.exit(0));
setTimeout(() => {
  console.error("The sandbox reached its time limit.");
  process.exit(124);
}, lifetimeMs);

/** The worker gives up on a host that sends too much, so an oversized result becomes that one call's error. */
async function encode(message: Message): Promise<Uint8Array> {
  const body = Buffer.from(JSON.stringify(message));
  if (body.length <= MAX_MESSAGE_BYTES) return body;
  const reason = `The result is larger than ${MAX_MESSAGE_BYTES / 2 ** 20} MiB. Ask for less at a time.`;
  const error = { code: ErrorCodes.InternalError, message: reason };
  return Buffer.from(JSON.stringify({ ...message, result: undefined, error }));
}

const connection = createMessageConnection(
  new StreamMessageReader(process.stdin),
  new StreamMessageWriter(process.stdout, { contentTypeEncoder: { name: "application/json", encode } }),
);

for (const [method, handler] of Object.entries(handlers)) {
  connection.onRequest<unknown, void>(
    method,
    async ({ call, params, stream }: Call<never>, token: CancellationToken) => {
      const stop = new AbortController();
      const abort = (): void => stop.abort();
      token.onCancellationRequested(abort);
      if (token.isCancellationRequested) abort();
      closing.signal.addEventListener("abort", abort);
      const emit = (text: string): void => {
        if (stream) void connection.sendNotification(NOTIFICATIONS.output, { call, text });
      };
      try {
        return await handler(params, {
          root,
          scratch,
          ripgrep,
          node,
          limits,
          signal: stop.signal,
          closing: closing.signal,
          emit,
        });
      } catch (error) {
        throw new ResponseError(ErrorCodes.InternalError, error instanceof Error ? error.message : String(error));
      } finally {
        closing.signal.removeEventListener("abort", abort);
      }
    },
  );
}
connection.onRequest(OPEN_EGRESS, async (egress: EgressSettings) => {
  const accepts = settings.sharesNetwork ? comesFromSandbox : () => true;
  Object.assign(egressVariables, await openEgress(connection, egress, home, accepts));
  Object.assign(process.env, egressVariables);
});
connection.listen();
void connection.sendNotification(NOTIFICATIONS.ready);
