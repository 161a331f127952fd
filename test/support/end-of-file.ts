/** For a support module, which is loaded once: its own `afterAll` would serve only the first file to import it. */
export const endOfFile = new Set<() => Promise<void>>();
