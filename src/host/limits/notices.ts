// What was stopped at a limit, for the output of the commands that it concerns.

const MAX_KEPT = 10;

let notices: { readonly text: string; readonly at: number; shown: boolean }[] = [];

export function addNotice(text: string): void {
  notices = [...notices, { text, at: performance.now(), shown: false }].slice(-MAX_KEPT);
}

/** Those raised since a command began. One that failed also gets any unseen, as its server may have been killed. */
export function takeNotices(began: number, failed: boolean): string {
  const due = notices.filter(({ at, shown }) => at >= began || (failed && !shown));
  for (const notice of due) notice.shown = true;
  return [...new Set(due.map(({ text }) => `\nCountersign: ${text}\n`))].join("");
}

export function inMiB(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20)} MiB`;
}
