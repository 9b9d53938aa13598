// OpenCode V2. Under --strict, strictPrompt takes the place of its system prompt in every request.
async function setup(ctx, strictPrompt) {
  if (!active()) return;
  const session = async ({ sessionID }) => ({ id: sessionID, parent: (await ctx.session.get({ sessionID })).parentID, cwd: ctx.location.directory });
  const call = ({ tool, input }) => ({ tool_name: tool, tool_input: input });

  await ctx.command.transform((commands) =>
    commands.add({
      name: "context-discard",
      description: discardHelp,
      async execute(event) {
        const text = await discard(await session(event), event.prompt.text);
        await ctx.session.synthetic({ sessionID: event.sessionID, text, description: text, resume: false });
      },
    }),
  );
  await ctx.session.hook("prompt", async (event) => {
    const { deny, context } = await prompted(await session(event), event.prompt.text);
    if (deny) throw new Error(deny);
    event.prompt.text = paragraphs(event.prompt.text, context);
  });
  await ctx.tool.hook("execute.before", async (event) => {
    const { deny } = await hook("PreToolUse", await session(event), call(event));
    if (deny) throw new Error(deny);
  });
  await ctx.tool.hook("execute.after", async (event) => {
    if (event.status !== "completed") return;
    const { content = [] } = event.result;
    const note = await afterTool(await session(event), call(event), content);
    if (note) event.result = { ...event.result, content: [...(typeof content === "string" ? textParts(content) : content), ...textParts(note)] };
  });

  function fieldOf(role, part) {
    if (part.type === "text") return field(role, part, "text");
    if (part.type !== "tool-result") return { role, content: "" };
    const replace = (tombstone, value) => (part.result = tombstone ? { type: "text", value: tombstone } : { ...part.result, value });
    return { role: "tool", content: part.result.value, replace };
  }
  for (const request of ["context", "compaction", ...(strictPrompt ? ["title", "generate"] : [])]) {
    await ctx.session.hook(request, async (event) => {
      event.system = strictPrompt ? textParts(strictPrompt) : event.system.map((part) => ({ ...part }));
      event.messages = copyMessages(event.messages);
      const history = event.messages.flatMap(({ role, content }) => content.map((part) => fieldOf(role, part)));
      const fields = [...event.system.map((part) => field("system", part, "text")), ...history];
      const asUserData = strictPrompt && ((files) => event.messages.unshift({ role: "user", content: textParts(files) }));
      const blocks = await view(await session(event), fields, undefined, asUserData);
      if (blocks) event.system.push(...textParts(blocks));
    });
  }
}
