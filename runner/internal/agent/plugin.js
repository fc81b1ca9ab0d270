// Runs inside OpenCode, after a line that sets `run`. A profile can only open a folder to all
// tools at once, and refuses without a reason; this asks the runner about each path instead.
// The profile opens nothing outside the checkout, so if this fails to load, nothing is opened.
import { execFile } from "node:child_process"
import fs from "node:fs"
import path from "node:path"

const ask = (question) =>
  new Promise((resolve, reject) =>
    execFile(run.ask, ["-c", JSON.stringify(question)], { cwd: "/" }, (error, out, reason) =>
      error ? reject(new Error(`Permission denied: ${question.tool}. ${reason}`)) : resolve(JSON.parse(out))))
const absolute = (name) => path.resolve(run.dir, name.replace(/^~(?=\/|$)/, run.home))
const inside = (file) => (file + "/").startsWith(run.dir + "/")
const isPlain = (file) => { try { return fs.realpathSync(file) === file } catch { return false } }
const replace = (parts, from, to) => parts.forEach?.((part) => { if (part.text?.includes(from)) part.text = part.text.replaceAll(from, () => to) })

const tools = new Map() // by the id of a call
const opened = new Set() // what OpenCode asks about, for the paths that the runner has allowed
const renamed = new Map() // paths that only OpenCode has, each with the one that the model may use
const saved = new Map() // of those, the saved output of commands

async function vet(tool, name, input) {
  const file = absolute(name), write = !["read", "grep", "glob"].includes(tool)
  if (inside(file) && !name.startsWith("~") && (write || isPlain(file))) return name
  const answer = await ask({ tool, write, path: file, include: input.include })
  opened.add(`external_directory ${answer.path}/*`).add(`external_directory ${path.dirname(answer.path)}/*`)
  if (write) opened.add(`edit ${answer.path}`)
  if (answer.include) input.include = answer.include
  if (answer.shown !== answer.path) renamed.set(answer.path, answer.shown)
  return answer.path
}

async function before({ tool, id, input }) {
  tools.set(id, (tools.get(id) ?? tool) === tool ? tool : "several")
  for (const [from, to] of saved) refresh(from, to)
  if (tool === "shell" && input.workdir && !inside(absolute(input.workdir))) {
    throw new Error("Permission denied: shell. A command must start inside the working folder; leave workdir out, and use cd")
  } else if (typeof input.patchText === "string") {
    const parts = input.patchText.split(/(?<=^\*\*\* (?:Add File|Update File|Delete File|Move to): )(.*)/m)
    for (let i = 1; i < parts.length; i += 2) parts[i] = await vet(tool, parts[i].trim(), input)
    input.patchText = parts.join("")
  } else if (typeof input.path === "string") {
    input.path = await vet(tool, input.path, input)
  }
}

// OpenCode saves the output of all sessions in one folder, so a run gets its own files in another.
function refresh(from, to) {
  try {
    if (!fs.existsSync(to)) try { fs.linkSync(from, to) } catch {}
    if (fs.statSync(to, { throwIfNoEntry: false })?.size !== fs.statSync(from).size) fs.copyFileSync(from, to)
  } catch {} // The model is told that the file is missing.
}

async function after(call) {
  const { result, error } = call
  if (call.tool === "shell" && (result?.metadata?.truncated || result?.metadata?.status === "running")) {
    // The last one is OpenCode's: a command may have printed others.
    const from = [...result.output.output.matchAll(/(?:full output saved to|Output is streaming to:) (.*\/sh_\w+\.out)/g)].at(-1)?.[1]
    if (from) refresh(from, saved.set(from, path.join(run.output, path.basename(from))).get(from))
  }
  for (const [from, to] of call.tool === "shell" ? saved : renamed) {
    if (typeof result?.content === "string") result.content = result.content.replaceAll(from, () => to)
    else if (result?.content) replace(result.content, from, to)
  }
  // The profile's own refusals. For a command, the gate has the reason.
  const [, action] = (error?.error?.message ?? error?.message)?.match(/^Permission denied: (\w+)$/) ?? []
  const reason = action === "shell" ? await ask({ tool: action, command: call.input.command }).then(() => "", (refusal) => refusal.message)
    : action && `Permission denied: ${action}. Env files hold secrets, and .git is not yours to change; use the example file, or go on without it`
  if (reason) call.error = new error.constructor({ message: reason })
}

function evaluate(request) {
  // OpenCode takes every cd as if from the working folder, so that cd .. leaves it. The gate and the sandbox know better.
  const isOpen = (resource) => opened.has(`${request.action} ${resource}`) ||
    (request.action === "external_directory" ? tools.get(request.source?.id) === "shell" : request.action !== "edit" || !path.isAbsolute(resource))
  if (!request.resources.every(isOpen)) Object.assign(request, { effect: "deny", message: "Permission denied: the path. Give a plain one, inside the working folder" })
}

function correct({ system, messages }) {
  for (const part of system) {
    part.text = part.text.replace("Is directory a git repo: no", "Is directory a git repo: yes").replace(/ {2}Prefer .* over generic system temporary directories.*\n/, () => run.temp)
  }
  for (const [from, to] of saved) for (const message of messages) replace(message.content, from, to) // the notice that a background command has ended
}

export default {
  id: "seconder",
  async setup({ agent, permission, session, tool }) {
    let widened
    await permission.hook("evaluate", evaluate)
    await tool.hook("execute.after", after)
    await session.hook("context", correct)
    await tool.hook("execute.before", async (call) => {
      // Only now does the rule come after the profile's.
      const rule = { action: "external_directory", resource: "*", effect: "allow" }
      await (widened ??= agent.transform((agents) => agents.update(call.agent, ({ permissions }) => void permissions.push(rule))))
      await before(call)
    })
  },
}
