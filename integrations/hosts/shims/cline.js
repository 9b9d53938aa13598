// Cline.
import { readFileSync } from "node:fs";

let root;
// A launch may leave AGENTS.md to its own copy of the plugin, so that a block can be taken out of it.
const handedOver = flags.length && process.env.ACKIT_CLINE_INSTRUCTIONS;
const instructions = handedOver ? `# Workspace AGENTS.md\n\n${readFileSync(handedOver, "utf8")}` : "";
const session = ({ parentAgentId, agentId }) => (parentAgentId ? { ...root, id: agentId, parent: root.id } : root);
const call = ({ toolCall, input }) => ({ tool_name: toolCall.toolName, tool_input: input });

function fieldOf(role, part) {
  if (part.type === "text") return field(role, part, "text");
  return part.type === "tool-result" ? field("tool", part, "output") : { role, content: "" };
}

export default {
  name: "ackit",
  manifest: { capabilities: ["hooks", "commands"] },
  setup(api, ctx) {
    root = { id: ctx.session?.sessionId, cwd: ctx.cwd ?? ctx.workspaceInfo?.rootPath };
    api.registerCommand({ name: "context-discard", description: discardHelp, handler: (id) => discard(root, id) });
  },
  hooks: {
    async beforeRun({ snapshot }) {
      const prompt = snapshot.messages.at(-1)?.content.find(({ type }) => type === "text")?.text ?? "";
      const { deny, context } = await prompted(session(snapshot), prompt.replace(/^<user_input[^>]*>|<\/user_input>$/g, ""));
      return deny ? { stop: true, reason: deny } : { appendContext: context };
    },
    async beforeTool(event) {
      const { deny } = await hook("PreToolUse", session(event.snapshot), call(event));
      if (deny) return { skip: true, reason: deny };
    },
    async afterTool(event) {
      const note = await afterTool(session(event.snapshot), call(event), event.result.output);
      if (note) return { appendContext: note };
    },
    // A plugin can't change the system prompt of a request, so the blocks lead its first message.
    async beforeModel({ snapshot, request }) {
      const messages = copyMessages(request.messages);
      const history = messages.flatMap(({ role, content }) => content.map((part) => fieldOf(role, part)));
      const own = { instructions };
      const system = [{ role: "system", content: request.systemPrompt ?? "" }, field("system", own, "instructions")];
      const blocks = await view(session(snapshot), [...system, ...history]);
      const lead = paragraphs(own.instructions, blocks);
      if (lead) messages[0].content.unshift(...textParts(lead));
      return { messages };
    },
  },
};
