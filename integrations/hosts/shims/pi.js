// Pi.
export default function (pi) {
  if (!active()) return;
  let skills = [];
  const session = (ctx) => ({ id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, tell: (text) => tell(ctx, text) });
  const tell = (ctx, text) => (ctx.hasUI ? ctx.ui.notify(text) : console.error(text));
  // Pi drops a path's leading "@" after the hook has seen it.
  const call = ({ toolName, input }) => ({ tool_name: toolName, tool_input: { ...input, path: input.path?.replace?.(/^@/, "") } });

  pi.registerCommand("context-discard", {
    description: discardHelp,
    handler: async (id, ctx) => tell(ctx, await discard(session(ctx), id)),
  });
  pi.on("input", async ({ text }, ctx) => {
    const { deny, context } = await prompted(session(ctx), text);
    if (deny) tell(ctx, deny);
    return deny ? { action: "handled" } : { action: "transform", text: paragraphs(text, context) };
  });
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    skills = (systemPromptOptions.skills ?? []).map(({ filePath }) => filePath);
  });
  pi.on("tool_call", async (event, ctx) => {
    const { deny } = await hook("PreToolUse", session(ctx), call(event));
    if (deny) return { block: true, reason: deny };
  });
  pi.on("tool_result", async (event, ctx) => {
    const note = await afterTool(session(ctx), call(event), event.content);
    if (note) return { content: [...event.content, ...textParts(note)], structuredContent: event.structuredContent };
  });

  function fields(message) {
    if (message.role === "bashExecution") return [field("user", message, "output")];
    const role = { system: "system", assistant: "assistant", toolResult: "tool" }[message.role] ?? "user";
    message.sections &&= { ...message.sections };
    const sections = Object.keys(message.sections ?? {}).map((name) => field(role, message.sections, name));
    return [field(role, message, "content", textParts), ...sections];
  }
  pi.on("context_with_system", async (event, ctx) => {
    const messages = event.messages.map((message) => ({ ...message }));
    const blocks = await view(session(ctx), messages.flatMap(fields), skills);
    if (blocks) messages[0].sections = { ...messages[0].sections, ackit: blocks };
    return { messages };
  });
}
