// OpenCode refuses a call whose hook throws, and shows the model the message.
async function guard(project, tool, input) {
  if (!["shell", "bash", ...fileTools].includes(tool)) return
  const { permission, reason } = await decide(project, tool, input)
  if (permission !== "allow") throw new Error(reason)
}

// Early 1.x calls each export in the order of their names, and fails at the default one.
export const Gate = async ({ directory }) => ({
  "tool.execute.before": (call, { args }) => guard(directory, call.tool, args),
})

// OpenCode 2 calls setup, and later 1.x calls server.
export default {
  id: "seconder",
  server: Gate,
  async setup({ tool, location }) {
    await tool.hook("execute.before", (call) => guard(location.directory, call.tool, call.input))
  },
}
