// Drives server-everything and server-filesystem through the gateway with the
// TypeScript SDK. Its one argument is the JSON of `scenario` in typescript_test.go.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const { sdk, connect, everything, files, folder } = JSON.parse(process.argv[2]);
const v1 = sdk === "1";
const load = (inV1, inV2) => import(v1 ? `@modelcontextprotocol/sdk/${inV1}` : `@modelcontextprotocol/client${inV2}`);
const { Client } = await load("client/index.js", "");
const { StreamableHTTPClientTransport } = await load("client/streamableHttp.js", "");
const { StdioClientTransport } = await load("client/stdio.js", "/stdio");
const schemas = await load("types.js", "");

async function open({ url, key }, capabilities = {}) {
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode: "auto" } });
  await client.connect(
    connect
      ? new StdioClientTransport({ command: connect, args: ["connect", url], env: { TOLLGATE_KEY: key } })
      : new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${key}` } } }),
  );
  return client;
}

async function call(client, name, args, options) {
  const params = { name, arguments: args };
  const result = await (v1 ? client.callTool(params, undefined, options) : client.callTool(params, options));
  return { ...result, text: result.content.map((block) => block.text ?? "").join("\n") };
}

async function succeeds(pattern, ...request) {
  const result = await call(...request);
  assert.ok(!result.isError, result.text);
  assert.match(result.text, pattern);
  return result;
}

async function refused(decision, pattern, ...request) {
  const result = await call(...request);
  assert.equal(result.isError, true);
  assert.match(result.text, pattern);
  assert.equal(result._meta["dev.tollgate/decision"].decision, decision);
}

const all = await open(everything, { sampling: {}, elicitation: {}, roots: {} });
const on = (method, schema, answer) => all.setRequestHandler(v1 ? schema : method, () => answer);
on("sampling/createMessage", schemas.CreateMessageRequestSchema, { model: "m", role: "assistant", content: { type: "text", text: "sampled text" } });
on("elicitation/create", schemas.ElicitRequestSchema, { action: "decline" });
on("roots/list", schemas.ListRootsRequestSchema, { roots: [{ uri: "file:///project", name: "my root" }] });

const names = (await all.listTools()).tools.map((tool) => tool.name);
assert.ok(names.includes("echo") && !names.includes("gzip-file-as-resource"), names.join());
await succeeds(/héllo\n\u2028"x"/, all, "echo", { message: 'héllo\n\u2028"x"' });
await succeeds(/is 3/, all, "get-sum", { a: 1, b: 2 });
await refused("limited", /one sum is enough/, all, "get-sum", { a: 1, b: 2 });
await refused("deny", /no weather today/, all, "get-structured-content", { location: "Chicago" });
assert.doesNotMatch((await succeeds(/PATH/, all, "get-env", {})).text, /TOLLGATE/);
await succeeds(/sampled text/, all, "trigger-sampling-request", { prompt: "p" });
await succeeds(/decline/, all, "trigger-elicitation-request", {});
await succeeds(/my root/, all, "get-roots-list", {});

// Cancelling on the first progress shows that it came while the call still ran.
const abort = new AbortController();
await assert.rejects(
  call(all, "trigger-long-running-operation", { duration: 200, steps: 2000 }, { signal: abort.signal, onprogress: () => abort.abort("seen") }),
  /seen/,
);
const { resources } = await all.listResources();
assert.ok((await all.readResource({ uri: resources[0].uri })).contents.length > 0);
assert.ok((await all.getPrompt({ name: "simple-prompt" })).messages.length > 0);
await all.close();

const disk = await open(files);
await disk.listTools();
const inside = join(folder, "out", "note.txt");
const content = "line\n".repeat(200_000);
await succeeds(/./, disk, "create_directory", { path: join(folder, "out") });
await succeeds(/./, disk, "write_file", { path: inside, content });
assert.equal(readFileSync(inside, "utf8"), content);
assert.equal((await call(disk, "read_text_file", { path: inside })).text, content);
await refused("deny", /write only under out/, disk, "write_file", { path: `${folder}/out/../escaped.txt`, content: "x" });
assert.ok(!existsSync(join(folder, "escaped.txt")));
await refused("deny", /move_file/, disk, "move_file", { source: inside, destination: join(folder, "moved.txt") });
assert.ok(existsSync(inside));
await disk.close();
console.log("all steps passed");
