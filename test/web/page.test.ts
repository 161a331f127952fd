import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Hono } from "hono";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { localBroadcast } from "../../queue/broadcast.ts";
import { apiRoutes } from "../../src/server/api/routes.ts";
import { sessionLinks } from "../../src/server/links.ts";
import { listen } from "../../src/server/listen.ts";
import { pageRoutes } from "../../src/server/pages.ts";
import { readSettings } from "../../src/server/settings.ts";
import { Session } from "../../src/session/session.ts";
import { openEmbedded } from "../../src/store/embedded.ts";
import { sqlSessions } from "../../src/store/sessions.ts";
import { renderHtml } from "../../src/transcript/html/render.ts";
import { createRedactor } from "../../src/transcript/redact.ts";
import { credentials, quiet, repository, request } from "../queue/harness.ts";
import { hold } from "../store/leased.ts";
import { prepared, range, TOKEN } from "../stream/reader.ts";
import { preparedDataFolder } from "../support/stores.ts";
import { describeInChromium, fitsAPhone, photograph, visit } from "./browser.ts";
import { MARKUP, saying, work } from "./journal.ts";

const env = { ...credentials, COUNTERSIGN_API_TOKEN: TOKEN, COUNTERSIGN_PUBLIC_URL: "https://example.com/agent" };
const settings = readSettings(env, "all");
let data: string;
let database: Awaited<ReturnType<typeof openEmbedded>>;
let threads = 0;

beforeAll(async () => {
  data = await preparedDataFolder();
  database = await openEmbedded(data);
});
afterEach(() => vi.useRealTimers());
afterAll(async () => {
  await database.close();
  await rm(data, { recursive: true, force: true });
});

/** A new session, and a web process below the path `/agent` that can be stopped and started again. */
async function stage() {
  const asked = request(`key-${++threads}`, threads);
  await sqlSessions(database, () => {}).post(repository, asked);
  const lease = await hold(database);
  await lease.inbox.settle(asked.key);
  const session = await Session.open(lease.journal);
  await session.startRun({ request: asked });
  const links = sessionLinks(settings, database.db);
  const broadcast = localBroadcast();
  const announce = (...deltas) => broadcast.publish(lease.session, { position: session.position, deltas });

  let [port, stop] = [0, async () => {}];
  async function start() {
    const closing = new AbortController();
    const parts = { database, broadcast, settings, redactor: createRedactor([]), log: quiet, closing: closing.signal };
    const routes = new Hono().route("/agent", pageRoutes(links)).route("/agent", apiRoutes(parts));
    const listener = await listen(routes, { host: "127.0.0.1", port });
    port = Number(new URL(listener.url).port);
    stop = () => closing.abort() ?? listener.close();
  }
  await start();
  onTestFinished(() => stop());
  const sign = async () => (await links.url(lease.session)).replace("https://example.com", `http://127.0.0.1:${port}`);
  return {
    url: await sign(),
    sign,
    announce,
    start,
    stop: () => stop(),
    record: (...events) => session.record(...events).then(() => announce()),
    /** The same journal, as a file that is opened from the disk. */
    async openFile() {
      const path = join(data, `${lease.session}.html`);
      await writeFile(path, renderHtml(await lease.journal.read()));
      return visit(pathToFileURL(path).href);
    },
  };
}

test("a forged or expired link gets a refusal that names the cause, and no script", async () => {
  const { url, sign } = await stage();
  const other = await stage();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 8 * 86_400_000 });
  const expired = await sign();
  vi.useRealTimers();
  const [page] = url.split("?");
  const forged = "This link does not open this session";
  for (const [address, cause] of [
    [expired, "This link has expired"],
    [url.slice(0, -1), forged],
    [page + new URL(other.url).search, forged],
    [`${page}?link=${encodeURIComponent(MARKUP)}`, forged],
    [url.replace(/[^/]+\?/, `${encodeURIComponent(MARKUP)}%00?`), forged],
  ]) {
    const response = await fetch(address);
    const text = await response.text();
    expect([response.status, /<h2>(.*)<\/h2>/.exec(text)?.[1]]).toEqual([403, cause]);
    expect(text).not.toContain("<script");
  }
});

test("a page is not cached, framed or named in a Referer, and its assets are sent once", async () => {
  const { url } = await stage();
  for (const address of [url, new URL("../operator", url)]) {
    expect(Object.fromEntries((await fetch(address)).headers)).toMatchObject({
      "cache-control": "no-store",
      "referrer-policy": "no-referrer",
      "content-security-policy": expect.stringMatching(/^default-src 'none'; script-src 'self';.*ancestors 'none'$/),
    });
  }
  const script = new URL("../assets/page.js", url);
  const { headers } = await fetch(script);
  expect(headers.get("content-encoding")).toBe("gzip");
  expect((await fetch(script, { headers: { "if-none-match": headers.get("etag") } })).status).toBe(304);
});

describeInChromium("the page", () => {
  const contentOf = (page) => page.locator(".session").innerHTML();

  test("streams a reply, and after a restart of the server has all that it missed, once", async () => {
    const { url, record, announce, start, stop, openFile } = await stage();
    await record(...work(1));
    const page = await visit(url);
    await page.getByText("part 1").waitFor();
    await announce({ type: "text", text: "Now **fo" }, { type: "text", text: "r**" });
    await page.locator(".draft strong", { hasText: "for" }).waitFor();

    await stop();
    await page.getByText("Reconnecting").waitFor();
    expect(await page.locator(".draft").count()).toBe(0);
    await record(...range(2, 20).flatMap(work));
    await start();
    await page.getByText("Reconnecting").waitFor({ state: "detached" });
    await record(...work(21));
    await page.locator(".step", { hasText: "built 21" }).waitFor();
    expect(await page.locator(".step strong").allInnerTexts()).toEqual(range(1, 21).map((n) => `part ${n}`));
    expect(await contentOf(page)).toBe(await contentOf(await openFile()));

    await record(prepared("store"));
    expect(await page.getByRole("alert").innerText()).toContain("does not open this session");
    expect(await page.getByRole("status").innerText()).toBe("Not live");
  });

  test("shows 1,000 steps, and then draws only what is new and follows it", async () => {
    const { url, record } = await stage();
    await record(...range(1, 1000).flatMap(work));
    const page = await visit(url);
    await page.waitForFunction(() => document.querySelectorAll(".file").length === 100);
    expect(await page.locator(".step").count()).toBe(1000);
    expect(await page.locator(".totals").innerText()).toBe("1,000 steps · $10.00");
    expect(await page.evaluate(() => scrollY)).toBe(0);

    await page.locator(".latest").click();
    await page.evaluate(() => {
      window.mutations = 0;
      const observer = new MutationObserver((records) => (window.mutations += records.length));
      observer.observe(document.querySelector("main"), { childList: true, subtree: true });
    });
    await record(...range(1001, 1002).flatMap(work));
    await page.waitForFunction(() => document.querySelectorAll(".mark.good").length === 1002);
    expect(await page.evaluate(() => window.mutations)).toBeLessThan(20);
    expect(await page.evaluate(() => document.body.offsetHeight - innerHeight - scrollY)).toBeLessThan(2);
  });

  test("keeps markup as text and loads no image, live and as a file", async () => {
    const { url, record, openFile } = await stage();
    const image = new URL("/image.png", url);
    const text = `${MARKUP}\n\n![a](${image}) [b](${image}) <${image}>\n\n| a |\n|--:|\n| ${"w".repeat(300)} |`;
    await record(...saying(text), { type: "run.closed" });
    const [live, file] = [await visit(url), await openFile()];
    await live.locator("h2 .badge.bad").waitFor();
    expect(await contentOf(live)).toBe(await contentOf(file));
    for (const page of [live, file]) {
      expect(await page.locator("main :is(img, script, [onerror], [style])").count()).toBe(0);
      expect(await page.locator('a:not([href^="https://"])').count()).toBe(0);
      expect(await page.locator(".call h5:text('Output') + pre").textContent()).toBe(text);
      expect(await page.locator("nav").evaluate((nav) => getComputedStyle(nav).position)).toBe("sticky");
      expect(await fitsAPhone(page)).toBe(true);
    }
    await live.goto(`${url}x`);
    await photograph(live, "refusal");
  });
});
