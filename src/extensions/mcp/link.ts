import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";

export type Status = "connected" | "disabled" | "failed" | "needs_auth";

/** Its message is fit for a transcript. */
export class ServerError extends Error {
  override readonly name = "ServerError";
  readonly status: Status;

  constructor(message: string, status: Status = "failed") {
    super(message);
    this.status = status;
  }
}

/** How a transport tells its connection what the protocol has no word for. */
export interface Watch {
  /** Counts what arrives, so that a flood is noticed. */
  heard(messages: number, bytes: number): void;
  lost(error: ServerError): void;
}

/** The way to one server. */
export interface Link {
  /** The transports to try, in order. */
  readonly transports: readonly ((watch: Watch) => Transport)[];
  /** What the server was told and nobody else may be. */
  secrets(): readonly string[];
}
