// ackit's plugin. It reports what the agent does to ackit, and applies the answer.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { connect } from "node:net";

// The project, the user and the launch may each load a copy. One acts: the launch's, or else the first.
const copy = import.meta.url.split("?")[0];
if (flags.length || !globalThis.ackitPlugin) globalThis.ackitPlugin = copy;
const active = () => globalThis.ackitPlugin === copy;
// Of two plugins with one name, a host may keep the wrong one.
const pluginName = flags.length ? "ackit-launch" : "ackit";

// ackit resolves to what the command prints, which is empty on a machine without ackit.
function ackit(args, cwd, input) {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { cwd, maxBuffer: Infinity }, (error, out, err) => {
      if (error && error.code !== "ENOENT") reject(new Error(err || `ackit: ${error.message}`));
      else resolve(out || "{}");
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  }).then(JSON.parse);
}

// hook reports an event in a session, which is {id, parent, cwd, tell}, and resolves to {deny, context}.
// tell, if the host has a way, shows the user a notice.
// A failure is a denial, because some hosts would ignore an exception.
async function hook(event, { id, parent, cwd, tell = console.error }, details) {
  if (!active()) return {};
  const payload = { session_id: parent ?? id, agent_id: parent && id, cwd, ...details };
  const answer = await ackit(["hook", host, event, ...flags], undefined, payload).catch((error) => ({ deny: error.message }));
  if (answer.notice) tell(answer.notice);
  return answer;
}

// afterTool resolves to text that the tool's result gains.
const afterTool = (session, call, tool_response) =>
  hook("PostToolUse", session, { ...call, tool_response }).then(({ deny, context }) => paragraphs(deny, context));

// prompted is the hook for the user's prompt, preceded in a new session by the one for its start.
const started = new Set();
async function prompted(session, prompt) {
  if (session.parent) return {};
  const start = started.has(session.id) ? {} : await hook("SessionStart", session);
  started.add(session.id);
  const { deny, context } = await hook("UserPromptSubmit", session, { prompt });
  return { deny, context: paragraphs(start.context, context) };
}

// lifecycle asks the launcher directly if there is one, since it trusts the agent's own process
// and no command that the agent runs.
async function lifecycle(verb, { id, cwd }, details) {
  const body = { host, session: id, ...details };
  const control = `${process.env.ACKIT_SESSION}/control`;
  if (!process.env.ACKIT_SESSION || !existsSync(control)) return ackit(["context", "plugin", verb], cwd, body);
  const socket = connect(control).setEncoding("utf8");
  socket.write(JSON.stringify({ version: 1, name: `context.${verb}`, body }));
  let text = "";
  for await (const chunk of socket) text += chunk;
  const reply = JSON.parse(text);
  if (reply.error) throw new Error(`ackit: ${reply.error}`);
  return reply.body;
}

const discardHelp = "End a context block: /context-discard ID";

// discard resolves to a line for the user.
const discard = ({ id, parent, cwd }, block) =>
  lifecycle("discard", { id: parent ?? id, cwd }, { id: block.trim() }).then(({ message }) => message || "ackit keeps no context here", (error) => error.message);

// view applies the request view to a list of fields, and resolves to text that the system prompt gains.
// With takeFiles, the root instruction file and the context files go there instead.
async function view(session, fields, skills, takeFiles) {
  if (!active()) return "";
  const { edits, context, files } = await lifecycle("view", session, { parent: session.parent, skills, messages: fields, strict: takeFiles && true });
  for (const { index, tombstone, content } of edits ?? []) fields[index].replace?.(tombstone, content);
  if (!takeFiles) return paragraphs(context, files);
  if (files) takeFiles(files);
  return context;
}

// field is the message whose content is owner[key]. wrap gives a tombstone the shape that belongs there.
const field = (role, owner, key, wrap = (text) => text) => ({
  role,
  content: owner[key] ?? "",
  replace: (tombstone, content) => (owner[key] = tombstone ? wrap(tombstone) : content),
});
const textParts = (text) => [{ type: "text", text }];
const paragraphs = (...texts) => texts.filter(Boolean).join("\n\n");
const copyMessages = (messages) => messages.map((message) => ({ ...message, content: message.content.map((part) => ({ ...part })) }));
