import { createHash, createHmac } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Context, Hono } from "hono";
import { z } from "zod";
import { contentPath, type Pointer } from "../../git/lfs/pointer.ts";
import { admitToGit } from "./git-http.ts";
import { failure } from "./rest.ts";
import { found, type Hub, Refusal, type Repository } from "./state.ts";
import type { Traffic } from "./traffic.ts";

const MEDIA_TYPE = "application/vnd.git-lfs+json";
const pointerSchema = z.object({ oid: z.string().regex(/^[0-9a-f]{64}$/), size: z.int().min(0) });
const batchSchema = z.object({ operation: z.enum(["download", "upload"]), objects: z.array(pointerSchema).max(100) });

/** Forks share their parent's content. */
export function lfsPath({ parent, git }: Repository, pointer: Pointer): string {
  return contentPath(join((parent?.git ?? git).folder, "lfs"), pointer);
}

export function storeLfs(repository: Repository, content: Uint8Array): Pointer {
  const pointer = { oid: createHash("sha256").update(content).digest("hex"), size: content.length };
  mkdirSync(dirname(lfsPath(repository, pointer)), { recursive: true });
  writeFileSync(lfsPath(repository, pointer), content);
  return pointer;
}

/** Git LFS's batch API beside each `clone_url`. For `failNext`, its routes are `lfs download` and `lfs upload`. */
export function serveLfs(app: Hono, hub: Hub, traffic: Traffic): void {
  traffic.serves("lfs download");
  traffic.serves("lfs upload");
  /** As on GitHub, the addresses in an answer take a credential of their own, and no token. */
  const signature = (path: string): string =>
    `RemoteAuth ${createHmac("sha256", hub.app.publicKey).update(path).digest("hex")}`;
  const admit = ({ req }: Context): { repository: Repository; pointer: Pointer } => {
    if (req.header("authorization") !== signature(req.path)) throw new Refusal(403, "The signature does not match.");
    const repository = found(hub.repositories.find(({ id }) => id === Number(req.param("id"))));
    return { repository, pointer: { oid: req.param("oid") ?? "", size: Number(req.param("size")) } };
  };

  app.post("/:owner/:repo/info/lfs/objects/batch", async (context) => {
    const { data } = batchSchema.safeParse(await context.req.json());
    if (!data || !context.req.header("accept")?.startsWith(MEDIA_TYPE)) throw new Refusal(422, "Validation Failed");
    const { repository } = admitToGit(hub, context, data.operation === "upload");
    const fault = traffic.takeFault(`lfs ${data.operation}`);
    if (fault) return failure(fault);
    const objects = data.objects.map((pointer) => {
      const action = (name: string): object => {
        const path = `/-/lfs/${repository.id}/${pointer.oid}/${pointer.size}/${name}`;
        return { href: hub.url + path, header: { Authorization: signature(path) }, expires_in: 3600 };
      };
      const has = statSync(lfsPath(repository, pointer), { throwIfNoEntry: false })?.size === pointer.size;
      if (data.operation === "upload") {
        return has ? pointer : { ...pointer, actions: { upload: action("upload"), verify: action("verify") } };
      }
      const error = { code: 404, message: "Object does not exist on the server" };
      return has ? { ...pointer, actions: { download: action("download") } } : { ...pointer, error };
    });
    return context.json({ objects }, 200, { "content-type": MEDIA_TYPE });
  });
  app.post("/:owner/:repo/info/lfs/locks/verify", (context) => context.json({ ours: [], theirs: [] }));

  app.get("/-/lfs/:id/:oid/:size/download", (context) => {
    const { repository, pointer } = admit(context);
    return new Response(readFileSync(lfsPath(repository, pointer)));
  });
  app.put("/-/lfs/:id/:oid/:size/upload", async (context) => {
    const { repository, pointer } = admit(context);
    if (!context.req.header("content-length")) throw new Refusal(411, "Length Required");
    const { oid } = storeLfs(repository, new Uint8Array(await context.req.arrayBuffer()));
    if (oid !== pointer.oid) throw new Refusal(400, "The content does not match its hash.");
    return context.body(null);
  });
  app.post("/-/lfs/:id/:oid/:size/verify", (context) => {
    const { repository, pointer } = admit(context);
    return context.json({}, existsSync(lfsPath(repository, pointer)) ? 200 : 404);
  });
}
