// DeepSeek Harness.
export const name = "ackit";
export const inject = ["tools", "llm", "sessions", "commands"];

export function apply(ctx) {
  if (!active()) return;
  function session(id) {
    const { parentSession, origin, cwd = process.cwd() } = ctx.sessions.get(id)?.header ?? {};
    return { id, parent: origin === "subagent" ? parentSession : undefined, cwd };
  }
  const call = (exec) => ({ tool_name: exec.name, tool_input: exec.arguments });

  ctx.commands.register({
    name: "context-discard",
    description: discardHelp,
    handler: async ({ agent, rawInput }) => ({ kind: "success", text: await discard(session(agent.id), rawInput) }),
  });
  ctx.on("tools/pre-execute", async (exec, next) => {
    const { deny } = await hook("PreToolUse", session(exec.agent?.id), call(exec));
    return deny ? { kind: "deny", reason: deny } : next();
  });
  ctx.on("tools/post-execute", async (exec, result, next) => {
    const decision = await next();
    const note = await afterTool(session(exec.agent?.id), call(exec), result.content);
    if (!note || decision.kind !== "accept" || "value" in decision) return decision;
    return { ...decision, content: [...(decision.content ?? result.content), ...textParts(note)] };
  });
  ctx.on("agent/pre-step", async ({ agent }, next) => {
    const decision = await next();
    const prompt = decision.messages?.findLast(({ source }) => source.kind === "user");
    const { deny, context } = prompt ? await prompted(session(agent.id), paragraphs(...prompt.content.map(({ text }) => text))) : {};
    if (deny) throw new Error(deny);
    const extend = (message) => (message === prompt ? { ...message, content: [...message.content, ...textParts(context)] } : message);
    return context ? { ...decision, messages: decision.messages.map(extend) } : decision;
  });

  function fieldOf({ role, source }, part) {
    if (part.type === "text") return field(source?.kind === "agent-instructions" ? "system" : role, part, "text");
    return part.type === "tool-result" ? field("tool", part, "content", textParts) : { role, content: "" };
  }
  // The request is frozen, so its view is sent in its place.
  const views = new WeakSet();
  ctx.on("llm/stream", async function* (original, next) {
    if (views.has(original) || !original.sessionId || original.purpose === "session-title") return yield* next();
    const request = { ...original, messages: copyMessages(original.messages) };
    const history = request.messages.flatMap((message) => message.content.map((part) => fieldOf(message, part)));
    const blocks = await view(session(request.sessionId), [field("system", request, "system"), ...history]);
    if (blocks) request.system = paragraphs(request.system, blocks);
    views.add(request);
    yield* ctx.llm.stream(request);
  });
}
