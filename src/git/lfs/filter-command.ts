/** The value of `filter.lfs.process` that starts our own filter. `host` is the command line of the tool host. */
export function filterCommand(host: readonly string[]): string {
  return [...host, "lfs-filter"].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
}
