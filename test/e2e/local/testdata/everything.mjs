// Uses a bundle of two server-everything, named one and two, with the TypeScript SDK's client.
// Its arguments are the URL and the key.
import assert from "node:assert/strict";
import { once } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CallToolResultSchema, ElicitRequestSchema, ListRootsRequestSchema, ResourceUpdatedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const [url, key] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {}, roots: {} } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { interpretation: "snake" } }));
client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///project", name: "my root" }] }));
const updates = new EventTarget();
client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => updates.dispatchEvent(new Event(params.uri)));
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${key}` } } }));
const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);

// A call waits for its command to start, however long the handshake did.
for (const server of ["one", "two"]) assert.match((await call(`${server}_echo`, { message: server })).content[0].text, new RegExp(server));
assert.match((await call("two_get-roots-list", {})).content[0].text, /my root/);

const link = (await call("two_get-resource-links", { count: 1 })).content.find((block) => block.type === "resource_link");
assert.match(link.uri, /^mcp\+two\+/);
assert.equal((await client.readResource({ uri: link.uri })).contents[0].uri, link.uri);
await client.subscribeResource({ uri: link.uri });
await Promise.all([once(updates, link.uri), call("two_toggle-subscriber-updates", {})]);

const abort = new AbortController();
await assert.rejects(call("one_trigger-long-running-operation", { duration: 200, steps: 2000 }, { signal: abort.signal, onprogress: () => abort.abort("seen") }), /seen/);

// The task asks a question before it ends.
await client.listTools();
const seen = [];
const research = { name: "one_simulate-research-query", arguments: { topic: "python", ambiguous: true } };
for await (const message of client.experimental.tasks.callToolStream(research, CallToolResultSchema, { task: { ttl: 60_000 } })) seen.push(message);
assert.equal(seen.at(-1).type, "result", JSON.stringify(seen.at(-1)) + seen.at(-1).error);
assert.match(seen.at(-1).result.content[0].text, /snake/);
assert.equal(new Set(seen.filter((message) => message.task).map((message) => message.task.taskId)).size, 1);
await client.close();
console.log("all steps passed");
