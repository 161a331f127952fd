import { Outage } from "./outage.ts";

/** The database did not carry out a query. That says nothing of the run that needed it, which can be taken up again. */
export class StoreFailure extends Outage {
  override readonly name = "StoreFailure";

  constructor(cause: NodeJS.ErrnoException) {
    super(cause.message || cause.code, { cause });
  }
}

/** Whether the database is behind a failure. Every request to GitHub and every use of a token needs it too. */
export function isStoreFailure(error: unknown): boolean {
  return error instanceof StoreFailure || (error instanceof Error && isStoreFailure(error.cause));
}
