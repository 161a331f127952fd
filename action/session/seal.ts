import { createCipheriv, createDecipheriv, randomBytes, scrypt } from "node:crypto";
import { promisify } from "node:util";
import { deflateRaw, inflateRaw } from "node:zlib";
import { StateError } from "../ports.ts";

export const CIPHER = "aes-256-gcm";
export const NONCE_BYTES = 12;
export const TAG_BYTES = 16;
const KEY_BYTES = 32;
const CHECK_BYTES = 16;
/** Anyone who can read the repository can guess at the secret offline, and it may be a passphrase. */
const COST = { N: 2 ** 16, r: 8, p: 1, maxmem: 2 ** 27 };

/** The key of one session in one repository. `role` says what the bytes are, so that none can stand in for others. */
export interface Seal {
  /** May be shown. It tells another key from damage. */
  readonly check: string;
  close(role: string, plain: Uint8Array): Promise<Buffer>;
  open(role: string, sealed: Buffer): Promise<Buffer>;
}

/** Each repository has a key for each session, and for each other purpose. */
export async function deriveKey(
  secret: string,
  repository: number,
  purpose: string,
): Promise<{ key: Buffer; check: string }> {
  const salt = `countersign-state/${repository}/${purpose}`;
  const derived = await new Promise<Buffer>((resolve, reject) => {
    scrypt(secret, salt, KEY_BYTES + CHECK_BYTES, COST, (error, bytes) => (error ? reject(error) : resolve(bytes)));
  });
  return { key: derived.subarray(0, KEY_BYTES), check: derived.subarray(KEY_BYTES).toString("hex") };
}

export async function deriveSeal(secret: string, repository: number, session: string): Promise<Seal> {
  const { key, check } = await deriveKey(secret, repository, session);
  return {
    check,

    async close(role, plain) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(role));
      const body = cipher.update(await promisify(deflateRaw)(plain));
      return Buffer.concat([nonce, body, cipher.final(), cipher.getAuthTag()]);
    },

    async open(role, sealed) {
      try {
        const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
        decipher.setAAD(Buffer.from(role)).setAuthTag(sealed.subarray(-TAG_BYTES));
        const packed = Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
        return await promisify(inflateRaw)(packed);
      } catch {
        throw unusable("is damaged, or was altered");
      }
    },
  };
}

export function unusable(why: string, remedy?: string): StateError {
  const afresh = "`/agent reset` to discard it and start afresh.";
  return new StateError(`This thread's stored state ${why}. ${remedy ? `${remedy}, or comment` : "Comment"} ${afresh}`);
}
