/** One REST request and its answer. */
export interface Exchange {
  /** As GitHub's documentation names it: `POST /repos/{owner}/{repo}/pulls`. */
  readonly route: string;
  readonly path: string;
  readonly query: Readonly<Record<string, string>>;
  readonly body: unknown;
  readonly status: number;
  readonly reply: unknown;
}

export interface FaultOptions {
  /** Does the work and then fails, as when a gateway loses the answer. */
  readonly afterWrite?: boolean;
  readonly times?: number;
  /** Called when a request meets the fault. */
  readonly onMet?: () => void;
  readonly message?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface Fault extends FaultOptions {
  readonly route: string;
  readonly status: number;
}

/** What was asked of the fake, and the faults that wait for a request. */
export class Traffic {
  readonly exchanges: Exchange[] = [];
  /** Sees every request first, and may answer it. */
  intercept: ((request: Request) => Response | undefined) | undefined;
  private readonly routes = new Set<string>();
  private readonly faults: Fault[] = [];
  private readonly problems: string[] = [];

  serves(route: string): void {
    this.routes.add(route);
  }

  failNext(route: string, status: number, options: FaultOptions = {}): void {
    if (!this.routes.has(route)) {
      throw new Error(`The fake GitHub has no route "${route}". Use one of:\n${[...this.routes].join("\n")}`);
    }
    this.faults.push(...Array.from({ length: options.times ?? 1 }, () => ({ ...options, route, status })));
  }

  takeFault(route: string): Fault | undefined {
    const index = this.faults.findIndex((fault) => fault.route === route);
    const [fault] = index < 0 ? [] : this.faults.splice(index, 1);
    fault?.onMet?.();
    return fault;
  }

  complain(problem: string): void {
    this.problems.push(problem);
  }

  verify(): void {
    const unused = this.faults.splice(0).map(({ route, status }) => `No request met the ${status} for ${route}`);
    const problems = [...this.problems.splice(0), ...unused];
    if (problems.length > 0) throw new Error(`The fake GitHub was not used as expected:\n${problems.join("\n")}`);
  }
}
