// Drives server.mjs through the gateway with the TypeScript SDK's client. Its one argument is
// the JSON of `asked` in standalone_test.go.
import assert from "node:assert/strict";
import { once } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateTaskResultSchema, ElicitRequestSchema, ListRootsRequestSchema, ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const { url, key, listens, edited } = JSON.parse(process.argv[2]);
const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {}, roots: {} } });
const errors = [];
client.onerror = (error) => errors.push(error);

// Each person answers only once all who are expected have been asked.
let expected = 1;
const waiting = [];
client.setRequestHandler(ElicitRequestSchema, async () => {
  await new Promise((answer) => waiting.push(answer) === expected && waiting.splice(0).forEach((each) => each()));
  return { action: "accept", content: { colour: "green" } };
});
client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///notes" }] }));
const changes = new EventTarget();
client.setNotificationHandler(ToolListChangedNotificationSchema, () => changes.dispatchEvent(new Event("tools")));

const transport = new StreamableHTTPClientTransport(new URL(url), {
  requestInit: { headers: { Authorization: `Bearer ${key}` } },
  fetch: (to, init) => (init.method === "GET" && !listens ? new Response(null, { status: 405 }) : fetch(to, init)),
});
await client.connect(transport);
const call = async (name) => (await client.callTool({ name })).content[0].text;
const names = async () => (await client.listTools()).tools.map((tool) => tool.name).sort().join();

assert.match(await call("roots"), /file:\/\/\/notes/);
assert.match(await call("elicit"), /green/);
assert.equal(await call("ping"), "{}");
expected = 3;
for (const text of await Promise.all([call("elicit"), call("elicit"), call("elicit")])) assert.match(text, /green/);

assert.equal(await names(), "elicit,grow,ping,roots");
await Promise.all([once(changes, "tools"), call("grow")]);
assert.equal(await names(), "elicit,grow,grown,ping,roots");
await assert.rejects(client.request({ method: "tools/call", params: { name: "wipe", task: { ttl: 1000 } } }, CreateTaskResultSchema), /"wipe" is not allowed/);

if (edited) {
  console.log("ready for the edit");
  await once(changes, "tools");
  assert.match(await names(), /wipe/);
}
assert.deepEqual(errors, []);
await transport.terminateSession();
await client.close();
console.log("all steps passed");
