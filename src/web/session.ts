import { followEvents } from "../client/events.ts";
import { ApiError } from "../client/http.ts";
import { badge, h } from "../transcript/html/markup.ts";
import { drawTotals, titleOf } from "../transcript/html/runs.ts";
import { Story } from "../transcript/html/story.ts";
import { bar, fill, main, server, sleep } from "./dom.ts";
import { painter } from "./painter.ts";

const RETRY_MS = 3000;
/** A reader this close to the end is following it. */
const NEAR_PIXELS = 80;

/** Shows a session until the server refuses it. */
export async function showSession(id: string, { token = "", link }: { token?: string; link?: string }): Promise<void> {
  fill(main, h`<div></div><button class="latest" hidden>Latest ↓</button>`);
  const [container, latest] = main.children as unknown as [HTMLElement, HTMLElement];
  const story = new Story();
  const paint = painter(story.root, container);
  let trouble: string | undefined = "Connecting";
  let streaming = false;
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
      if (first?.value) story.apply(first.value);
      redraw();
      for await (const entry of entries) {
        story.apply(entry);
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
