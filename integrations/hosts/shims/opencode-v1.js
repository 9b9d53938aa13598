// OpenCode V1, and its forks Kilo and MiMo.
async function server({ client, directory }) {
  if (!active()) return {};
  const parents = new Map();
  async function session(id) {
    if (!parents.has(id)) parents.set(id, (await client.session.get({ path: { id } })).data?.parentID);
    return { id, parent: parents.get(id), cwd: directory, tell };
  }
  function tell(message) {
    console.error(message); // there is no toast under `run`
    client.tui?.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  }
  // One message holds the model's reply and then the results of its calls.
  const fields = ({ info: { role }, parts }) => [
    { role, content: "" },
    ...parts.filter(({ type }) => type === "text").map((part) => field(role, part, "text")),
    ...parts.filter(({ type }) => type === "tool").map(({ state }) => field("tool", state, state.error ? "error" : "output")),
  ];

  return {
    async config(config) {
      config.command = { ...config.command, "context-discard": { template: "$ARGUMENTS", description: discardHelp } };
    },
    async "command.execute.before"({ command, sessionID, arguments: id }, { parts }) {
      if (command === "context-discard") parts.splice(0, Infinity, ...textParts(await discard(await session(sessionID), id)));
    },
    async "chat.message"({ sessionID }, { parts }) {
      const part = parts.find(({ type, synthetic }) => type === "text" && !synthetic);
      const { deny, context } = part ? await prompted(await session(sessionID), part.text) : {};
      if (deny) throw new Error(deny);
      if (context) part.text = paragraphs(part.text, context);
    },
    async "tool.execute.before"({ sessionID, tool }, output) {
      const { deny } = await hook("PreToolUse", await session(sessionID), { tool_name: tool, tool_input: output.args });
      if (deny && host === "mimo") Object.assign(output, { cancel: true, cancelReason: deny });
      else if (deny) throw new Error(deny);
    },
    async "tool.execute.after"({ sessionID, tool, args }, result) {
      const note = await afterTool(await session(sessionID), { tool_name: tool, tool_input: args }, result?.output);
      if (note && result) result.output = paragraphs(result.output, note);
    },
    async "experimental.chat.messages.transform"(_, { messages }) {
      if (messages.length) await view(await session(messages[0].info.sessionID), messages.flatMap(fields));
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const blocks = sessionID && (await view(await session(sessionID), system.map((_, i) => field("system", system, i))));
      // Some providers take one system message only.
      if (blocks) system.push(paragraphs(system.pop(), blocks));
    },
  };
}
