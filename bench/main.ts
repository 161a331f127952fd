// Usage: npm run bench [-- NAME…]
// Exits with 1 if a target was missed or a measurement failed.
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { describe, isMet, type Measure } from "./figure.ts";

const BENCHMARKS: Record<string, () => Promise<{ measure: Measure }>> = {
  runtime: () => import("./runtime.ts"),
  webhooks: () => import("./webhooks.ts"),
  "first-request": () => import("./first-request.ts"),
  "warm-cache": () => import("./warm-cache.ts"),
  proof: () => import("./proof.ts"),
  refs: () => import("./refs.ts"),
  crowd: () => import("./crowd.ts"),
  stalls: () => import("./stalls.ts"),
  parked: () => import("./parked.ts"),
  "large-change": () => import("./large-change.ts"),
};

const known = Object.keys(BENCHMARKS);
const names = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = names.filter((name) => !known.includes(name));
if (unknown.length > 0) {
  console.error(`There is no benchmark called ${unknown.join(" or ")}. Choose from: ${known.join(", ")}`);
  process.exit(2);
}

const memory = Math.round(totalmem() / 2 ** 30);
console.log(`${cpus().length} cores of ${cpus()[0]?.model}, ${memory} GiB, Node ${process.versions.node}`);
for (const [name, load] of Object.entries(BENCHMARKS).filter(([name]) => names.includes(name))) {
  console.log(`\n${name}`);
  const folder = mkdtempSync(join(tmpdir(), "countersign-bench-"));
  try {
    const figures = await (await load()).measure(folder);
    for (const figure of figures) console.log(describe(figure));
    if (!figures.every(isMet)) process.exitCode = 1;
  } catch (error) {
    console.error("FAILED ", error);
    process.exitCode = 1;
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  }
}
