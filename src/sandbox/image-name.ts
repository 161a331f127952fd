const HUB = "docker.io/";

/** Images that the worker built. One can hold a private repository's files, so no repository may name one. */
export const BUILT_IMAGES = "localhost/countersign-built";

/** As engines read it: a first part with a dot or a colon is a registry, and without one the image is on Docker Hub. */
export function qualifiedImage(name: string): string {
  const hasRegistry = /^(?:localhost|[^/]*[.:A-Z][^/]*)\//.test(name);
  if (hasRegistry && !name.startsWith(HUB)) return name;
  const path = hasRegistry ? name.slice(HUB.length) : name;
  return path.includes("/") ? HUB + path : `${HUB}library/${path}`;
}

/** Every way to write one image's name. */
export function imageSpellings(name: string): string[] {
  const full = qualifiedImage(name);
  const names = [full, full.replace(`${HUB}library/`, HUB), full.replace(HUB, ""), full.replace(`${HUB}library/`, "")];
  return names
    .filter((spelling) => qualifiedImage(spelling) === full)
    .flatMap((spelling) => {
      const bare = spelling.replace(/:latest$/, "");
      return /[:@][^/]*$/.test(bare) ? [spelling] : [bare, `${bare}:latest`];
    });
}

/** A repository chooses its image. That must be no flag, and no podman transport, which would read the worker's disk. */
export function checkImage(image: string): void {
  const transport = /^(?:dir|oci|sif|ostree|tarball|containers-storage|docker-daemon|(?:docker|oci)-archive):/;
  if (/^[a-z0-9][\w.:/@-]{0,511}$/i.test(image) && !transport.test(image) && !image.includes("//")) return;
  throw new Error(`${JSON.stringify(image.slice(0, 100))} is not an image name. Use one like node:24-bookworm.`);
}
