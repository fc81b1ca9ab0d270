// OpenCode refuses a call whose hook throws, and shows the model the message.
async function guard(project, tool, input) {
  if (tool !== "shell" && tool !== "bash") return
  const { permission, reason } = await decide(project, "Bash", input)
  if (permission !== "allow") throw new Error(reason)
}

// OpenCode 2 calls setup, and 1.x calls server.
export default {
  id: "seconder",
  async setup({ tool, location }) {
    await tool.hook("execute.before", (call) => guard(location.directory, call.tool, call.input))
  },
  async server({ directory }) {
    return { "tool.execute.before": (call, { args }) => guard(directory, call.tool, args) }
  },
}
