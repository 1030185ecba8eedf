// A server on the TypeScript SDK, written as its users write them: it asks without naming the
// call that it asks for, so its questions go on the session's standalone stream. It speaks
// Streamable HTTP at /mcp and HTTP+SSE at /sse, behind the cookie of a load balancer.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

function newServer() {
  const mcp = new McpServer({ name: "asker", version: "1" }, { capabilities: { tasks: { requests: { tools: { call: {} } } } } });
  const tool = (name, run) => mcp.registerTool(name, {}, async () => ({ content: [{ type: "text", text: JSON.stringify(await run()) }] }));
  const form = { message: "Which colour?", requestedSchema: { type: "object", properties: { colour: { type: "string" } } } };
  tool("elicit", () => mcp.server.elicitInput(form));
  tool("roots", () => mcp.server.listRoots());
  tool("ping", () => mcp.server.ping());
  tool("grow", async () => {
    tool("grown", () => "new");
    return mcp.server.ping(); // The notification has then arrived too.
  });
  tool("wipe", () => "wiped");
  return mcp;
}

const sessions = new Map();

async function serve(request, response) {
  const url = new URL(request.url, "http://localhost");
  const id = request.headers["mcp-session-id"] ?? url.searchParams.get("sessionId");
  response.setHeader("Set-Cookie", "backend=2; Path=/; HttpOnly");
  if (id) {
    const transport = request.headers.cookie === "backend=2" && sessions.get(id);
    if (!transport) return response.writeHead(404).end();
    return url.pathname === "/messages" ? transport.handlePostMessage(request, response) : transport.handleRequest(request, response);
  }
  if (url.pathname === "/sse" && request.method === "GET") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    return newServer().connect(transport);
  }
  if (url.pathname === "/sse") return response.writeHead(404).end();
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    enableJsonResponse: url.pathname === "/json",
    onsessioninitialized: (opened) => sessions.set(opened, transport),
  });
  await newServer().connect(transport);
  return transport.handleRequest(request, response);
}

const listener = createServer(serve).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}`));
