import { existsSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { describeWith } from "../support/needs.ts";

const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
const args = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
let browser: Awaited<ReturnType<typeof chromium.launch>>;

export function describeInChromium(name, suite) {
  describeWith("Chromium", existsSync(executablePath), name, () => {
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath, args });
    });
    afterAll(() => browser?.close());
    suite();
  });
}

/** A tab of its own. The test fails on a script's error, a breach of the policy, a request elsewhere or a Referer. */
export async function visit(url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 900, height: 700 }, reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(60_000);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && problems.push(message.text()));
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) problems.push(`Requested ${request.url()}`);
    if (request.headers().referer) problems.push(`Sent a Referer to ${request.url()}`);
  });
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
  });
  await page.goto(url);
  return page;
}

/** With SCREENSHOTS set to a folder, saves the page there for a desk and a phone, in light and dark. */
export async function photograph(page, name) {
  if (!process.env.SCREENSHOTS) return;
  const before = page.viewportSize();
  for (const [device, width] of Object.entries({ desk: 900, phone: 375 })) {
    for (const colorScheme of ["dark", "light"]) {
      await page.setViewportSize({ width, height: 700 });
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({
        width,
        height: await page.evaluate(() => Math.max(500, document.body.offsetHeight)),
      });
      await page.locator(".latest").waitFor({ state: "hidden" });
      const path = join(process.env.SCREENSHOTS, `${name}-${device}-${colorScheme}.png`);
      await page.screenshot({ path });
    }
  }
  await page.setViewportSize(before);
}

export async function fitsAPhone(page) {
  await page.setViewportSize({ width: 320, height: 600 });
  return page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
}
