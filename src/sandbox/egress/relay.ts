import { readFile } from "node:fs/promises";
import { z } from "zod";
import type { HostProcess } from "../host-process.ts";
import { type Params, results } from "../protocol/methods.ts";
import {
  type Call,
  Channel,
  CLIENTS,
  type Client,
  type EgressSettings,
  type Frame,
  MAX_CHUNK_BYTES,
  NOTIFICATIONS,
  OPEN_EGRESS,
  type Opening,
} from "../protocol/wire.ts";
import type { Egress, EngineName } from "../sandbox.ts";
import type { Gate, Rules } from "./gate.ts";

export const MAX_CONNECTIONS = 256;

/** Well above what the open connections can have under way, so only a host that has stopped reading gets there. */
const MAX_UNSENT_FRAMES = 8 * MAX_CONNECTIONS;

/** The same in every sandbox with a network of its own, since a cached `setup` may have written it to a file. */
const PORT = 30_128;

const ASK_MS = 60_000;

const frameSchema = z.discriminatedUnion("kind", [
  z.object({
    id: z.int(),
    kind: z.literal("open"),
    client: z.enum(CLIENTS).optional(),
    authority: z.string().optional(),
  }),
  z.object({ id: z.int(), kind: z.enum(["ack", "end", "reset"]) }),
  z.object({ id: z.int(), kind: z.literal("data"), base64: z.string().max(4 * Math.ceil(MAX_CHUNK_BYTES / 3)) }),
]);

/** The worker's end of the tunnel. It bounds what a sandbox can open, and hands each connection to the gate. */
export class Relay {
  readonly #host: HostProcess;
  readonly #egress: Egress;
  readonly #env: NodeJS.ProcessEnv;
  readonly #channels = new Map<number, Channel>();
  #readOnly: Rules["readOnly"];
  #gate: Promise<Gate> | undefined;
  #unsent = 0;

  constructor(host: HostProcess, egress: Egress, env: NodeJS.ProcessEnv) {
    this.#host = host;
    this.#egress = egress;
    this.#env = env;
    host.gone.addEventListener("abort", () => this.disconnect());
    host.connection.onNotification(NOTIFICATIONS.tunnel, (notice: unknown) => {
      const { data } = frameSchema.safeParse(notice);
      if (!host.gone.aborted && !(data && this.#receive(data))) host.abandon("it broke the rules of the tunnel");
    });
  }

  /** Has the tool host listen, and point later commands at its port. `local` are further names of its localhost. */
  async open(engine: EngineName, local: readonly string[] = []): Promise<void> {
    const access = await this.#egress.readOnly?.((command) => this.#ask(command));
    const certificates = await extraCertificates(this.#env.NODE_EXTRA_CA_CERTS);
    if (access && access.routes.length > 0) {
      const authority = await (await import("./authority.ts")).createAuthority();
      this.#readOnly = { ...access, authority, certificates, gone: this.#host.gone };
    }
    const trustedBy = (client: Client): string => {
      const isServed = access?.routes.some((route) => (route.client ?? client) === client);
      return [certificates, isServed && this.#readOnly?.authority.certificate].filter(Boolean).join("\n");
    };
    const settings: EgressSettings = {
      port: engine === "none" ? undefined : PORT,
      // Without isolation, localhost is the worker's machine, which the gate guards like any private address.
      direct: engine === "none" ? [] : ["localhost", "127.0.0.1", "::1", "0.0.0.0", ...local],
      certificates: { other: trustedBy("other"), jvm: trustedBy("jvm"), git: trustedBy("git") },
      tools: access?.tools,
    };
    await this.#host.connection.sendRequest(OPEN_EGRESS, settings);
  }

  disconnect(): void {
    for (const channel of this.#channels.values()) channel.destroy();
  }

  /** The client's own calls wait for the way out, so this one goes past it. */
  async #ask(command: string): Promise<string | undefined> {
    const params = { command, cwd: "/", timeoutMs: ASK_MS, maxLines: 20, maxBytes: 4_000 };
    const call: Call<Params["process.run"]> = { call: 0, params, stream: false };
    const { data } = results["process.run"].safeParse(await this.#host.connection.sendRequest("process.run", call));
    return data?.exitCode === 0 ? data.output.trim().split("\n").at(-1) : undefined;
  }

  #receive(frame: Frame): boolean {
    const channel = this.#channels.get(frame.id);
    if (channel) return channel.destroyed || channel.receive(frame);
    // Any other frame was on its way when its connection was dropped.
    if (frame.kind === "open") this.#accept(frame.id, frame);
    return true;
  }

  #accept(id: number, opening: Opening): void {
    const channel = new Channel(id, (frame) => void this.#send(frame));
    if (this.#channels.size >= MAX_CONNECTIONS) {
      channel.destroy();
      return;
    }
    this.#channels.set(id, channel);
    channel.on("close", () => this.#channels.delete(id));
    this.#gate ??= import("./gate.ts").then(({ createGate }) =>
      createGate({ egress: this.#egress, env: this.#env, readOnly: this.#readOnly }),
    );
    this.#gate
      .then((serve) => channel.destroyed || serve(channel, opening))
      .catch((error: Error) => this.#host.abandon(`its egress gate failed: ${error.message}`));
  }

  async #send(frame: Frame): Promise<void> {
    const host = this.#host;
    if (++this.#unsent > MAX_UNSENT_FRAMES) host.abandon("it stopped reading from the tunnel");
    try {
      if (!host.gone.aborted) await host.connection.sendNotification(NOTIFICATIONS.tunnel, frame);
    } catch {
      // The pipe has closed, and the host's exit will say why.
    }
    this.#unsent--;
  }
}

/** Only the certificates: such a file sometimes holds a key as well. */
async function extraCertificates(path: string | undefined): Promise<string> {
  if (!path) return "";
  const text = await readFile(path, "utf8").catch((cause: Error) => {
    throw new Error(`NODE_EXTRA_CA_CERTS cannot be read. Correct it or unset it. ${cause.message}`, { cause });
  });
  return text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)?.join("\n") ?? "";
}
