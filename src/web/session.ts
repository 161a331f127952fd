import { followEvents } from "../client/events.ts";
import { ApiError } from "../client/http.ts";
import type { Entry } from "../session/events.ts";
import { badge, h } from "../transcript/html/markup.ts";
import { drawTotals, titleOf } from "../transcript/html/runs.ts";
import { Story } from "../transcript/html/story.ts";
import { LEFT_OUT } from "../transcript/outline-entry.ts";
import { bar, fill, main, server, sleep } from "./dom.ts";
import { painter } from "./painter.ts";

const RETRY_MS = 3000;
/** A reader this close to the end is following it. */
const NEAR_PIXELS = 80;

interface Access {
  readonly token?: string;
  readonly link?: string;
}

/** Shows a session until the server refuses it. */
export async function showSession(id: string, access: Access): Promise<void> {
  let replayedUntil = 0;
  let top: number | undefined;
  for (;;) {
    replayedUntil = await followSession(id, access, { replayedUntil, top });
    top = scrollY;
  }
}

/** Resolves to the position of an entry after which the server shows earlier ones otherwise. `top` is where the reader was. */
async function followSession(
  id: string,
  { token = "", link }: Access,
  { replayedUntil, top }: { replayedUntil: number; top: number | undefined },
): Promise<number> {
  // `fill` would keep what an earlier reading drew, since it began with the same markup.
  fill(main, "");
  fill(main, h`<div></div><button class="latest" hidden>Latest ↓</button>`);
  const [container, latest] = main.children as unknown as [HTMLElement, HTMLElement];
  const story = new Story();
  const paint = painter(story.root, container);
  let trouble: string | undefined = "Connecting";
  let streaming = false;
  /** Whether anything has come that the gate's verdict may fill in. */
  let provisional = false;
  let position = 0;
  let frame: number | undefined;

  const isAtEnd = (): boolean => scrollY + innerHeight >= document.documentElement.scrollHeight - NEAR_PIXELS;
  const toEnd = (): void => scrollTo(0, document.documentElement.scrollHeight);
  const offerLatest = (): void => void latest.toggleAttribute("hidden", isAtEnd());
  latest.onclick = toEnd;
  window.onscroll = window.onresize = offerLatest;
  container.addEventListener("toggle", offerLatest, { capture: true });

  function draw(): void {
    frame = undefined;
    // The replay of a journal leaves the reader at its top.
    const follows = isAtEnd() && (streaming || scrollY > 0);
    paint();
    const home = !link && h`<a href="${server}operator">All runs</a>`;
    fill(bar, [home, h`<span role="status">${trouble && badge(trouble, "warn")}</span>`, drawTotals(story.runs)]);
    const run = story.runs.at(-1);
    if (run) document.title = `${run.pendingAsks.length > 0 ? "Waiting: " : ""}${titleOf(run)} · Countersign`;
    if (follows) toEnd();
    if (top !== undefined && position >= replayedUntil) top = void scrollTo(0, top);
    offerLatest();
  }

  function redraw(): void {
    frame ??= requestAnimationFrame(draw);
  }

  function report(state: string | undefined): void {
    trouble = state;
    story.interrupt();
    redraw();
  }

  /** Says whether the session must be read again. */
  function apply(entry: Entry): boolean {
    story.apply(entry);
    position = entry.position;
    provisional ||= isProvisional(entry);
    const judged = provisional && !entry.outlined && (entry.type === "change.gated" || entry.type === "run.ended");
    return position > replayedUntil && (judged || entry.type === "comment.deleted");
  }

  try {
    redraw();
    // The client reconnects by itself, once it has had a connection.
    for (;;) {
      const entries = followEvents({ url: server, token }, id, {
        link,
        onOpen: () => report(undefined),
        onRetry: () => report("Reconnecting"),
        onDelta(delta) {
          streaming = true;
          story.hear(delta);
          redraw();
        },
      });
      const first = await entries.next().catch((error: unknown) => {
        if (error instanceof ApiError && error.status < 500) throw error;
        report(error instanceof ApiError ? "Server busy, retrying" : "Reconnecting");
      });
      if (first?.value) apply(first.value);
      redraw();
      for await (const entry of entries) {
        if (apply(entry)) return position;
        redraw();
      }
      await sleep(RETRY_MS);
    }
  } finally {
    cancelAnimationFrame(frame ?? 0);
    trouble = "Not live";
    story.interrupt();
    draw();
  }
}

function isProvisional(entry: Entry): boolean {
  if (entry.outlined) return entry.outlined === "ungated";
  if (entry.type === "checkpoint") return entry.patch?.files.some(({ diff, cut }) => !diff && !cut) ?? false;
  return entry.type === "step" && entry.parts.some((part) => part.type === "call" && part.input === LEFT_OUT);
}
