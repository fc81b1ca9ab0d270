// Pi refuses a call whose handler throws, as well as one that it blocks.
export default function (pi) {
  pi.on("tool_call", async ({ toolName, input: { command } }, { cwd, hasUI, ui }) => {
    if (toolName !== "bash" && toolName !== "powershell") return
    const { permission, reason } = await decide(cwd, toolName === "bash" ? "Bash" : "PowerShell", { command })
    if (permission === "allow" || (permission === "ask" && hasUI && (await ui.confirm(reason, command)))) return
    return { block: true, reason }
  })
}
