// Pi refuses a call whose handler throws, as well as one that it blocks.
export default function (pi) {
  pi.on("tool_call", async ({ toolName, input }, { cwd, hasUI, ui }) => {
    if (!["bash", "powershell", ...fileTools].includes(toolName)) return
    const { permission, reason } = await decide(cwd, toolName === "powershell" ? "PowerShell" : toolName, input)
    if (permission === "allow" || (permission === "ask" && hasUI && (await ui.confirm(reason, input.command ?? input.path)))) return
    return { block: true, reason }
  })
}
