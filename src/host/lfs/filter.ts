// Git's `filter.lfs.process`, for images without Git LFS. It keeps content where Git LFS does, and uses no network.
// The protocol is described in gitattributes(5), under "Long Running Filter Process".
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { closeSync, mkdtempSync, openSync, readFileSync, readSync, rmSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { formatPointer, MAX_POINTER_BYTES, type Pointer, parsePointer } from "../../git/lfs/pointer.ts";
import { addContent, findContent, plainFiles, storesOf } from "./stores.ts";

const MAX_PACKET_BYTES = 65_516;
const FLUSH = "0000";

export async function serveFilter(): Promise<void> {
  const objects = execFileSync("git", ["rev-parse", "--git-path", "objects"], { encoding: "utf8" }).slice(0, -1);
  const stores = storesOf(resolve(objects));
  const plain = plainFiles(stores);
  // Git sends a whole file before it takes an answer, and a file may be too large to hold.
  const folder = mkdtempSync(join(tmpdir(), "lfs-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const spool = join(folder, "content");

  readList();
  sendList("git-filter-server", "version=2");
  readList();
  sendList("capability=clean", "capability=smudge");
  for (;;) {
    const request = readList();
    const received = receive(spool);
    const pointer = received.size <= MAX_POINTER_BYTES ? parsePointer(readFileSync(spool)) : undefined;
    let answer: Iterable<Buffer> = chunksOf(spool);
    if (request.get("command") === "smudge") answer = chunksOf((pointer && findContent(stores, pointer)) ?? spool);
    else if (!pointer && received.size > 0 && (await keep(received, request.get("pathname") ?? ""))) {
      answer = [formatPointer(received)];
    }
    sendList("status=success");
    for (const chunk of answer) send(chunk);
    write(FLUSH + FLUSH);
  }

  /** Stores what was received, unless it is a file that was committed without LFS and has not changed. */
  async function keep(received: Pointer, path: string): Promise<boolean> {
    if (plain.has(path)) {
      const blob = createHash("sha1").update(`blob ${received.size}\0`);
      for (const chunk of chunksOf(spool)) blob.update(chunk);
      if (plain.get(path) === blob.digest("hex")) return false;
    }
    if (findContent(stores, received)) return true;
    await addContent(stores[0] ?? "", received, (draft) => copyFile(spool, draft)).catch((error) => {
      // In a read-only workspace, git only wants to know whether the file has changed.
      if (error.code !== "EROFS") throw error;
    });
    return true;
  }
}

function receive(path: string): Pointer {
  const file = openSync(path, "w");
  const hash = createHash("sha256");
  let size = 0;
  for (let packet = readPacket(); packet; packet = readPacket()) {
    writeFileSync(file, packet);
    hash.update(packet);
    size += packet.length;
  }
  closeSync(file);
  return { oid: hash.digest("hex"), size };
}

function* chunksOf(path: string): Generator<Buffer> {
  const file = openSync(path, "r");
  const buffer = Buffer.allocUnsafe(MAX_PACKET_BYTES);
  for (let length = readSync(file, buffer); length > 0; length = readSync(file, buffer)) {
    yield buffer.subarray(0, length);
  }
  closeSync(file);
}

function readList(): Map<string, string> {
  const fields = new Map<string, string>();
  for (let packet = readPacket(); packet; packet = readPacket()) {
    const [, key = "", value = ""] = /^([^=]*)=(.*?)\n?$/s.exec(packet.toString()) ?? [];
    fields.set(key, value);
  }
  return fields;
}

/** Undefined at the end of a list. */
function readPacket(): Buffer | undefined {
  const length = Number.parseInt(readExactly(4).toString(), 16);
  return length === 0 ? undefined : readExactly(length - 4);
}

function readExactly(length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  for (let filled = 0; filled < length; ) {
    const read = readSync(0, buffer, filled, length - filled, null);
    // Git closes the pipe when it has no more files.
    if (read === 0) process.exit(0);
    filled += read;
  }
  return buffer;
}

function sendList(...lines: string[]): void {
  for (const line of lines) send(Buffer.from(`${line}\n`));
  write(FLUSH);
}

function send(payload: Buffer): void {
  write(Buffer.concat([Buffer.from((payload.length + 4).toString(16).padStart(4, "0")), payload]));
}

function write(data: string | Buffer): void {
  writeFileSync(1, data);
}
