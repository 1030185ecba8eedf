// The suite starts this as the client under test. It hands the scenario to the
// Go test, which drives Tollgate, and ends as that did.
const [driver, url] = process.argv.slice(2);
const { MCP_CONFORMANCE_SCENARIO: name, MCP_CONFORMANCE_PROTOCOL_VERSION: version, MCP_CONFORMANCE_CONTEXT: context = "{}" } = process.env;
const response = await fetch(driver, { method: "POST", body: JSON.stringify({ ...JSON.parse(context), name, version, url }) });
process.exit(response.ok ? 0 : 1);
