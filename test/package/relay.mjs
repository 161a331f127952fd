// Usage: node relay.mjs FOLDER PORT...
// Lets a container without a network reach a test's own servers: each port leads to the socket of that name in FOLDER.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [folder, ...ports] = process.argv.slice(2);
for (const port of ports) {
  const server = createServer((client) => pipeline(client, connect(`${folder}/${port}`), client, () => {}));
  await once(server.listen(Number(port), "127.0.0.1"), "listening");
}
console.log("ready");
