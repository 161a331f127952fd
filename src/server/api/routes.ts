import { OpenAPIHono } from "@hono/zod-openapi";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { operatorOnly } from "./auth.ts";
import { addFork } from "./fork.ts";
import { addOverview } from "./overview.ts";
import type { ApiParts } from "./parts.ts";
import { addReads } from "./reads.ts";
import { addStream } from "./stream.ts";
import { addWrites } from "./writes.ts";

/** The longest prompt fits, even with every character escaped. */
const MAX_BODY_BYTES = 1024 * 1024;

/** Everything under `/api` that no earlier route has answered. A handler refuses by throwing an `HTTPException`. */
export function apiRoutes(parts: ApiParts): OpenAPIHono {
  const { settings, redactor, log } = parts;
  const api = new OpenAPIHono({
    defaultHook(result) {
      if (result.success) return;
      const problems = result.error.issues.map(({ path, message }) => `${path.join(".") || result.target}: ${message}`);
      throw new HTTPException(400, { message: problems.join("; ") });
    },
  });
  api.onError((err, c) => {
    if (err instanceof HTTPException) return c.json({ error: redactor.text(err.message) }, err.status);
    log.error({ err, path: c.req.path }, "A request to the API failed");
    return c.json({ error: "The server failed, and its log says why. Try again." }, 500);
  });

  api.use("/api/*", (c, next) => {
    c.header("cache-control", "no-store");
    c.header("x-content-type-options", "nosniff");
    return next();
  });
  addStream(api, parts);
  api.use("/api/*", operatorOnly(settings));
  api.post(
    "/api/*",
    bodyLimit({
      maxSize: MAX_BODY_BYTES,
      onError: (c) => c.json({ error: "The body is larger than 1 MiB." }, 413, { connection: "close" }),
    }),
  );

  api.post("/api/*", async (c, next) => {
    // The validator would take an empty body for broken JSON, and a body of another type for an empty one.
    const empty = (await c.req.text()) === "";
    if (empty) c.req.raw.headers.delete("content-type");
    if (empty || c.req.header("content-type")?.startsWith("application/json")) return next();
    return c.json({ error: "Send the body as JSON, with Content-Type: application/json." }, 415);
  });

  addOverview(api, parts);
  addReads(api, parts);
  addWrites(api, parts);
  addFork(api, parts);

  api.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  api.doc31("/api/openapi.json", {
    openapi: "3.1.0",
    info: { title: "Countersign session API", version: "1" },
    security: [{ token: [] }],
  });
  api.all("/api/*", (c) => c.json({ error: "There is no such route. /api/openapi.json lists them." }, 404));
  return api;
}
