// Uses the bundle of bundleclients_test.go with the TypeScript SDK's client. Its arguments are the
// SDK's major version, the URL and the key. It prints "kill" or "start", and waits for a line.
import assert from "node:assert/strict";
import { once } from "node:events";

const [sdk, url, key] = process.argv.slice(2);
const v1 = sdk === "1";
const load = (inV1) => import(v1 ? `@modelcontextprotocol/sdk/${inV1}` : "@modelcontextprotocol/client");
const { Client } = await load("client/index.js");
const { StreamableHTTPClientTransport } = await load("client/streamableHttp.js");
const schemas = await load("types.js");

const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {}, roots: {}, sampling: {} }, versionNegotiation: { mode: "auto" } });
const on = (method, schema, answer) => client.setRequestHandler(v1 ? schema : method, () => answer);
on("sampling/createMessage", schemas.CreateMessageRequestSchema, { model: "m", role: "assistant", content: { type: "text", text: "sampled text" } });
on("elicitation/create", schemas.ElicitRequestSchema, { action: "decline" });
on("roots/list", schemas.ListRootsRequestSchema, { roots: [{ uri: "file:///notes" }] });
const logs = [];
client.setNotificationHandler(v1 ? schemas.LoggingMessageNotificationSchema : "notifications/message", (message) => logs.push(message));
const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${key}` } } });
await client.connect(transport);

async function call(name, args, options) {
  const params = { name, arguments: args };
  return JSON.stringify(await (v1 ? client.callTool(params, undefined, options) : client.callTool(params, options)));
}
const servers = async () => [...new Set((await client.listTools()).tools.map((tool) => tool.name.split("_")[0]))].join();
async function have(what) {
  console.log(what);
  await once(process.stdin, "data");
}

assert.equal(await servers(), "asker,legacy,modern");
await client.setLoggingLevel("debug");
const asked = await Promise.all([call("asker_roots"), call("legacy_test_sampling", { prompt: "p" })]);
assert.match(asked.join(), /file:\/\/\/notes.*sampled text/);
let progress = 0;
await call("modern_test_tool_with_progress", {}, { onprogress: () => progress++ });
assert.ok(progress > 0);
const { resources } = await client.listResources();
assert.equal((await client.readResource({ uri: resources[0].uri })).contents[0].uri, resources[0].uri);
assert.match(JSON.stringify(await client.listResourceTemplates()), /mcp\+legacy\+test:.*mcp\+modern\+test:/);
assert.ok((await client.getPrompt({ name: "modern_test_simple_prompt" })).messages.length > 0);
assert.ok((await client.complete({ ref: { type: "ref/prompt", name: "legacy_test_prompt_with_arguments" }, argument: { name: "arg1", value: "" } })).completion);

await have("kill");
await assert.rejects(call("legacy_test_simple_text"), /The server "legacy"/);
assert.equal(await servers(), "asker,modern");
assert.match(await call("asker_elicit"), /decline/);
assert.match(await call("modern_test_simple_text"), /simple text/);

await have("start");
assert.equal(await servers(), "asker,legacy,modern");
assert.match(await call("legacy_test_sampling", { prompt: "p" }), /sampled text/);
await call("legacy_test_tool_with_logging");
assert.ok(logs.length > 0, "the new session has the level of the old one");

await transport.terminateSession();
await client.close();
process.stdin.destroy();
console.log("all steps passed");
