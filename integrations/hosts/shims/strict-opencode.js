// OpenCode V2 under --strict.
import { writeFileSync } from "node:fs";

async function setupStrict(ctx) {
  const tools = await controlledTools();
  const isOurs = (name) => tools.some((tool) => tool.name === name);

  await ctx.mcp.transform((servers) => servers.list().forEach(([name]) => servers.remove(name)));
  await ctx.tool.transform((registry) => {
    for (const { id } of registry.list()) registry.remove(id);
    for (const { name, description, schema, run } of tools) {
      const execute = async (input, { signal, progress }) => ({ content: await run(input, signal, (status) => progress({ status })) });
      registry.add({ name, description, input: schema, options: { codemode: false }, execute });
    }
  });
  await ctx.shell.hook("create.before", () => {
    throw new Error("ackit: there is no shell under --strict");
  });
  await ctx.session.hook("prompt", ({ prompt }) => {
    for (const mentions of ["files", "skills", "agents"]) delete prompt[mentions];
  });
  // A plugin that loads later may add tools again.
  for (const request of ["context", "compaction", "generate"]) {
    await ctx.session.hook(request, (event) => {
      event.tools = Object.fromEntries(Object.entries(event.tools).filter(([name]) => isOurs(name)));
    });
  }
  await setup(ctx, strict.prompt);
  writeFileSync(strict.loadedFile, "");
}

// OpenCode would log the failure and carry on.
const setupOrExit = (ctx) =>
  setupStrict(ctx).catch((error) => {
    console.error(error);
    process.exit(125);
  });
