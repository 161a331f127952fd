import { Transform } from "node:stream";

/** A shorter password is a word that packages contain by chance, and masking it would damage them. */
const LEAST_SECRET_LENGTH = 8;

/** The spellings in which a server could repeat the credential of an Authorization header. */
export function secretsOf(authorization = ""): string[] {
  const [, scheme, value = authorization] = /^(Basic|Bearer) (.*)$/.exec(authorization) ?? [];
  const login = scheme === "Basic" ? Buffer.from(value, "base64").toString() : "";
  const spellings = [value, login.slice(login.indexOf(":") + 1)].flatMap((secret) => [
    secret,
    encodeURIComponent(secret),
    JSON.stringify(secret).slice(1, -1),
  ]);
  return [...new Set([...spellings, authorization])].filter((secret) => secret.length >= LEAST_SECRET_LENGTH);
}

/** Replaces every `text` in a stream of bytes, wherever its chunks happen to end. */
export function replacing(text: string, replacement: string): Transform {
  const wanted = Buffer.from(text);
  let held: Buffer = Buffer.alloc(0);
  return new Transform({
    transform(chunk: Buffer, _, done) {
      const bytes = Buffer.concat([held, chunk]);
      const parts: Buffer[] = [];
      let from = 0;
      for (let at = bytes.indexOf(wanted); at !== -1; at = bytes.indexOf(wanted, from)) {
        parts.push(bytes.subarray(from, at), Buffer.from(replacement));
        from = at + wanted.length;
      }
      const end = Math.max(from, bytes.length - wanted.length + 1);
      held = bytes.subarray(end);
      done(null, Buffer.concat([...parts, bytes.subarray(from, end)]));
    },
    flush: (done) => done(null, held),
  });
}
