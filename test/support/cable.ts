import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A way to one of the test's servers that can fail. */
export async function cable(url) {
  const address = new URL(url);
  const { hostname, port } = address;
  const sockets = new Set();
  let state = "sound";
  const server = createServer((near) => {
    sockets.add(near.on("error", () => {}));
    if (state === "cut") return near.destroy();
    if (state === "silent") return near.resume();
    const far = connect(Number(port), hostname);
    sockets.add(far.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  const listen = (port) => once(server.listen(port, "127.0.0.1"), "listening");
  await listen(0);
  address.host = `127.0.0.1:${server.address().port}`;

  /** Drops every connection, and each new one once it is made. */
  function cut() {
    state = "cut";
    for (const socket of sockets) socket.destroy();
  }
  /** Drops every connection, and closes the port. */
  function refuse() {
    cut();
    return new Promise((resolve) => server.close(resolve));
  }
  onTestFinished(refuse);

  return {
    url: address.href,
    cut,
    refuse,
    /** Connections stay open and carry nothing, for good. */
    silence() {
      state = "silent";
      for (const socket of sockets) socket.unpipe().resume();
    },
    /** New connections work again. */
    async mend() {
      state = "sound";
      if (!server.listening) await listen(Number(address.port));
    },
  };
}
