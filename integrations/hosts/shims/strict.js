// Under --strict, the model's only tools are those of `ackit mcp`.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

// mcp makes one request of a server of its own, so that ending the process cancels a task.
async function mcp(method, params, signal, progress) {
  const server = spawn(program, ["mcp", "--strict"], { signal });
  let failure = "";
  server.on("error", (error) => (failure += error.message));
  server.stderr.on("data", (text) => (failure += text));
  server.stdin.on("error", () => {});
  const send = (message) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: host, version: "1" } } });
  try {
    for await (const line of createInterface({ input: server.stdout })) {
      const message = JSON.parse(line);
      if (message.error) throw new Error(`ackit: ${message.error.message}`);
      if (message.method === "notifications/progress") progress?.(message.params.message);
      if (message.id === 2) return message.result;
      if (message.id !== 1) continue;
      send({ method: "notifications/initialized" });
      send({ id: 2, method, params: { ...params, _meta: { progressToken: 1 } } });
    }
    throw new Error(failure || "ackit: the controlled tools did not answer");
  } finally {
    server.stdin.end();
  }
}

// controlledTools resolves to {name, description, schema, run} for each. run throws a refusal.
async function controlledTools() {
  const { tools } = await mcp("tools/list");
  return tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    schema: { properties: {}, ...inputSchema },
    async run(input, signal, progress) {
      const { content, isError } = await mcp("tools/call", { name, arguments: input }, signal, progress);
      if (isError) throw new Error(content[0].text);
      return content;
    },
  }));
}
