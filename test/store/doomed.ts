// A service that stops in the middle of its work and says so, for its parent to kill.
import { startService } from "../../src/server/service.ts";
import { readSettings } from "../../src/server/settings.ts";

const hang = (where) => new Promise(() => process.send(where));

const service = await startService(readSettings(process.env, "all"), async () => ({
  parse: (_, trigger) => trigger,
  admit: ({ repository, request }, sessions) =>
    request.key === "slow" ? hang("admitting") : sessions.post(repository, request),
  async attend({ journal }) {
    await journal.append([{ v: 1, position: 1, at: "2026-12-25T12:00:00.000Z", type: "notice", text: "hello" }]);
    return hang("attending");
  },
}));
process.send(service.url);
