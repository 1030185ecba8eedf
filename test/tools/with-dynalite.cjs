// Runs a command with TOLLGATE_TEST_DYNAMODB set to an in-memory dynalite on loopback.
const { spawn } = require("node:child_process");
const dynalite = require(`${process.env.TOLLGATE_TOOLS}/node_modules/dynalite`);

const [command, ...args] = process.argv.slice(2);
const server = dynalite({ createTableMs: 0, deleteTableMs: 0 });
// Closing an idle connection could lose a write that is sent only once.
server.keepAliveTimeout = 0;
// dynalite throws, and so would end every test, when a client leaves in the middle of a request.
server.on("request", (request) => request.removeAllListeners("error"));
server.listen(0, "127.0.0.1", () => {
  const env = { ...process.env, TOLLGATE_TEST_DYNAMODB: `http://127.0.0.1:${server.address().port}` };
  spawn(command, args, { env, stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
});
