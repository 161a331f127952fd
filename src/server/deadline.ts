/** Well inside the ten seconds that GitHub waits for an answer. */
const STORE_DEADLINE_MS = 5_000;

/** Rejects when the store takes too long. What it was asked to do may still happen. */
export function promptly<T>(query: PromiseLike<T>): Promise<T> {
  let timer: NodeJS.Timeout;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error("The database does not answer. Check on it.")), STORE_DEADLINE_MS);
  });
  return Promise.race([query, late]).finally(() => clearTimeout(timer));
}
