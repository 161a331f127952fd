import { BUILT_IMAGES, imageSpellings } from "../sandbox/image-name.ts";

/**
 * Why `limits.images` refuses an image, if it does. A `*` stops at a slash. Otherwise `node:*` would allow
 * `node:5000/any`, an image on a registry called `node`.
 */
export async function imageRefusal(allowed: readonly string[] | undefined, image: string): Promise<string | undefined> {
  if (image.includes(BUILT_IMAGES.replace("localhost/", "")))
    return `The image ${image} is the worker's own. Name another.`;
  if (!allowed) return undefined;
  const { default: picomatch } = await import("picomatch");
  const matches = picomatch([...allowed]);
  if (imageSpellings(image).some((spelling) => matches(spelling))) return undefined;
  return `The image ${image} is not allowed until the operator adds it to limits.images. Use one of: ${allowed.join(", ")}.`;
}
