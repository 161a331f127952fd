export interface ClientOptions {
  /** The server's address, such as `http://localhost:3000`. */
  readonly url: string;
  /** The server's `COUNTERSIGN_API_TOKEN`. */
  readonly token: string;
}

/** The server refused a request. The message is the server's own. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface Call {
  readonly query?: Readonly<Record<string, string | number | undefined>>;
  /** Makes it a POST. */
  readonly body?: object;
  readonly headers?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal;
}

/** Resolves to a successful response. `path` is the segments below `/api`. */
export async function send({ url, token }: ClientOptions, path: readonly string[], call: Call = {}): Promise<Response> {
  const address = new URL(`${url.replace(/\/+$/, "")}/api/${path.map(encodeURIComponent).join("/")}`);
  for (const [name, value] of Object.entries(call.query ?? {})) {
    if (value !== undefined) address.searchParams.set(name, String(value));
  }
  const response = await fetch(address, {
    method: call.body ? "POST" : "GET",
    headers: {
      authorization: `Bearer ${token.trim()}`,
      ...(call.body && { "content-type": "application/json" }),
      ...call.headers,
    },
    body: call.body && JSON.stringify(call.body),
    signal: call.signal,
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const problem = (await response.json().catch(() => undefined)) as { error?: string } | undefined;
  throw new ApiError(response.status, problem?.error ?? `The server answered ${response.status}.`);
}
