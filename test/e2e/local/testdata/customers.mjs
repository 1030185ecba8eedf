// A server on the TypeScript SDK whose tool has an outputSchema that a redaction would break. It
// returns the customer that is its one argument, and keeps no session.
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const customer = JSON.parse(process.argv[2]);
const outputSchema = {
  name: z.string().describe("As on the card"),
  email: z.email(),
  card: z.number().int(),
  database: z.url(),
  phone: z.union([z.string().regex(/^\+[\d -]+$/), z.null()]),
  roles: z.record(z.email(), z.enum(["owner", "guest"])),
};

const listener = createServer(async (request, response) => {
  const mcp = new McpServer({ name: "customers", version: "1" });
  mcp.registerTool("customer", { outputSchema }, () => ({ structuredContent: customer, content: [{ type: "text", text: JSON.stringify(customer) }] }));
  const transport = new StreamableHTTPServerTransport({});
  await mcp.connect(transport);
  await transport.handleRequest(request, response);
}).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}`));
