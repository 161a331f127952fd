import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, rm, symlink } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

interface FolderLock {
  release(): Promise<void>;
}

/**
 * Takes a folder for this holder alone, or gives `undefined` when another has it.
 *
 * A holder is a socket that answers. The kernel silences it however its process ends, and unlike a process id it
 * means the same in every container. Each contender listens before it looks for others, so two never both win.
 */
export async function lockFolder(folder: string): Promise<FolderLock | undefined> {
  const holders = resolve(folder, "lock");
  await mkdir(holders, { recursive: true, mode: 0o700 });
  const name = randomBytes(6).toString("hex");
  const server = createServer((socket) => socket.destroy()).unref();
  const release = async (): Promise<void> => {
    server.close();
    await rm(join(holders, name), { force: true });
  };

  // A socket's path is limited to about 100 bytes, which the folder's own may exceed.
  const scratch = await mkdtemp(join(tmpdir(), "lock-"));
  const shortcut = join(scratch, "to");
  try {
    await symlink(holders, shortcut);
    await once(server.listen(join(shortcut, name)), "listening");
    for (const other of await readdir(holders)) {
      if (other === name) continue;
      if (await answers(join(shortcut, other))) {
        await release();
        return undefined;
      }
      await rm(join(holders, other), { force: true });
    }
    return { release };
  } catch (error) {
    await release();
    throw error;
  } finally {
    await rm(scratch, { recursive: true });
  }
}

function answers(path: string): Promise<boolean> {
  return new Promise((settle) => {
    const socket = connect(path, () => {
      socket.destroy();
      settle(true);
    });
    socket.on("error", ({ code }: NodeJS.ErrnoException) =>
      settle(code !== "ECONNREFUSED" && code !== "ENOENT" && code !== "ENOTSOCK"),
    );
  });
}
