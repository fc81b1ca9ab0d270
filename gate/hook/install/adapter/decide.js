import { execFile } from "node:child_process"
import { resolve } from "node:path"

const [seconder, ...flags] = COMMAND

const fileTools = ["read", "grep", "edit", "multiedit", "write", "patch", "apply_patch"]

// The gate starts in the project, whose policy must hold wherever the model moves the command.
function decide(project, tool_name, { command, workdir, path, filePath, glob, include, patchText }) {
  const tool_input = { command, path, filePath, glob, include, patchText }
  return new Promise((done) => {
    const options = { cwd: project, timeout: 300_000, killSignal: "SIGKILL", windowsHide: true }
    const gate = execFile(seconder, flags, options, (error, stdout) => done(read(error, stdout.trim())))
    gate.stdin?.on("error", () => {}).end(JSON.stringify({ tool_name, tool_input, cwd: resolve(project, workdir ?? "") }))
  })
}

// All but a clean answer is a denial.
function read(error, answer) {
  if (!error && answer === "{}") return { permission: "allow" }
  try {
    const { permissionDecision: permission, permissionDecisionReason: reason } = JSON.parse(answer).hookSpecificOutput
    if (!error && reason) return { permission, reason }
  } catch {}
  return { permission: "deny", reason: `NO_ANSWER (${error?.message ?? seconder})` }
}
