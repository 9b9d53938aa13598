#!/usr/bin/env node
// Stands in for MiMo Code: calls a plugin as the types in its packages/plugin say, and prints what
// came of it. The arguments are a session's id and, unless the configuration names it, the plugin.
const [sessionID, file = `${JSON.parse(process.env.MIMOCODE_CONFIG_CONTENT).plugin[0]}/index.js`] = process.argv.slice(2);
const client = { session: { get: async () => ({ data: {} }) } };
const hooks = await (await import(file)).default.server({ client, directory: process.cwd() });

async function call(hook, input, output) {
  await hooks[hook](input, output);
  return output;
}
const systemPrompt = async () => (await call("experimental.chat.system.transform", { sessionID }, { system: ["System."] })).system.join("\n");
const reply = (part) => ({ info: { role: "assistant", sessionID }, parts: [part] });

const read = await call("tool.execute.before", { tool: "read", sessionID, callID: "1" }, { args: { file_path: "generated/library/model.txt" } });
const before = await systemPrompt();
const messages = [reply({ type: "tool", state: { output: "<!--ephemeral-->\nA log." } }), reply({ type: "text", text: "Read it." })];
await call("experimental.chat.messages.transform", {}, { messages });
const { parts } = await call("command.execute.before", { command: "context-discard", sessionID, arguments: "migration" }, { parts: [] });

const refusal = read.cancel ? read.cancelReason : "";
console.log(JSON.stringify({ refusal, before, output: messages[0].parts[0].state.output, discard: parts[0].text, after: await systemPrompt() }));
