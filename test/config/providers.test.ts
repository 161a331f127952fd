import { expect, test } from "vitest";
import { modelSettings } from "../../src/run/settings/model-settings.ts";
import { operatorOf } from "./support.ts";

const url = "https://gateway.example.com/v1";

test("an endpoint's credentials are secrets, and its labels are not", () => {
  const headers = {
    Authorization: "Bearer dummy-bearer",
    "X-Route": "dummy-route-value",
    "X-Tenant": "{env:TENANT}",
    "X-Title": "Countersign",
    "HTTP-Referer": "https://example.com/acme",
  };
  const providers = { house: { url, key: "dummy-key", headers }, lab: { url, key: "none" } };
  const { secrets } = operatorOf(JSON.stringify({ providers }), { env: { TENANT: "tenant7" } });
  expect(secrets.toSorted()).toEqual(["dummy-bearer", "dummy-key", "dummy-route-value", "tenant7"]);
});

test("an entry applies under any of its provider's names", () => {
  const operator = operatorOf("providers: { togetherai: { key: dummy-key } }");
  expect(modelSettings(operator, "Together/org/m").endpoint).toEqual({ key: "dummy-key" });
  expect(modelSettings(operator, "groq/m").endpoint).toBeUndefined();
});

test.each([
  [{ url: "gateway.example.com" }, "starts with https://"],
  [{ url: "https://me:hush@example.com" }, "A login goes in key or headers"],
  [{ api: "messages" }, "needs a url"],
  [{ url, headers: { "X-Key": "a\nb" } }, "on one line"],
  [{ url, header: {} }, 'Did you mean "headers"'],
])("the entry %j is refused", (house, message) => {
  expect(() => operatorOf(JSON.stringify({ providers: { house } }))).toThrow(message);
});
