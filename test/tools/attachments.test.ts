import { createCipheriv } from "node:crypto";
import { PhotonImage } from "@silvia-odwyer/photon-node";
import { imageDimensionsFromData } from "image-dimensions";
import { expect, test } from "vitest";
import { workspace } from "./workspace.ts";

function png(width, height, paint = (pixels) => pixels) {
  return Buffer.from(new PhotonImage(paint(Buffer.alloc(width * height * 4, 255)), width, height).get_bytes());
}

test("images and PDFs are attached by their content", async () => {
  const image = png(2, 2);
  const { call, output } = workspace({ "docs/a.JPG": image, "b.pdf": "%PDF-1.7\n", "pointer.png": "version 1\n" });
  expect((await call("read", { filePath: "docs/a.JPG" })).attachments).toEqual([
    { name: "a.JPG", mediaType: "image/png", base64: image.toString("base64") },
  ]);
  expect((await call("read", { filePath: "b.pdf" })).attachments[0].mediaType).toBe("application/pdf");
  expect(await output("read", { filePath: "pointer.png" })).toBe("1: version 1");
});

const noise = (pixels) => createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(pixels);

test.each([
  ["wide", () => png(4000, 100), { width: 2000, height: 50, type: "png" }],
  ["heavy", () => png(1050, 1050, noise), { width: 1050, height: 1050, type: "jpeg" }],
])("an image that is too %s is shrunk", { timeout: 60_000 }, async (_, make, expected) => {
  const [{ base64, mediaType }] = (await workspace({ "a.png": make() }).call("read", { filePath: "a.png" }))
    .attachments;
  expect(imageDimensionsFromData(new Uint8Array(Buffer.from(base64, "base64")))).toEqual(expected);
  expect(mediaType).toBe(`image/${expected.type}`);
  expect(base64.length).toBeLessThanOrEqual(5 * 2 ** 20);
});

test("what a provider would reject is refused, with advice", async () => {
  const vast = png(1, 1);
  for (const offset of [16, 20]) vast.writeUInt32BE(50_000, offset);
  const { call, put } = workspace();
  for (const [content, message] of [
    [vast, "megapixels"],
    [png(1, 1).subarray(0, 16), "damaged"],
    [png(4000, 10).subarray(0, 60), "damaged"],
    [`%PDF-${" ".repeat(4_000_000)}`, "smaller copy"],
  ]) {
    put("a.png", content);
    await expect(call("read", { filePath: "a.png" })).rejects.toThrow(message);
  }
});
