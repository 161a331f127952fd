/** Configuration is read in the worker, so what it may cost is bounded. */
export const LIMITS = {
  bytes: 128 * 1024,
  aliases: 100,
  depth: 20,
  values: 20_000,
  references: 100,
  insertedBytes: 1024 * 1024,
  frontMatterBytes: 16 * 1024,
  definitions: 500,
  tools: 200,
  paths: 100,
  instructionFiles: 100,
  instructionBytes: 256 * 1024,
  warnings: 20,
} as const;
