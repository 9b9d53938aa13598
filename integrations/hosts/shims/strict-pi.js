// Pi under --strict. Its own tools are switched off on the command line.
export default async function (pi) {
  for (const { name, description, schema, run } of await controlledTools()) {
    const execute = async (_id, input, signal, update) => ({
      content: await run(input, signal, (status) => update?.({ content: [{ type: "text", text: status }] })),
    });
    pi.registerTool({ name, label: name, description, parameters: schema, execute });
  }
}
