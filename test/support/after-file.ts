// Test files share a process and its modules, since loading the product anew for each would take minutes in all.
// This runs for every file, and undoes what one could leave to the next.
import { afterAll, vi } from "vitest";
import { endOfFile } from "./end-of-file.ts";

afterAll(async () => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  for (const tidy of endOfFile) await tidy();
});
