// Deletes what OpenCode keeps of the session $SESSION outside its messages. It must run before they are deleted.
import { Database } from "bun:sqlite"
import fs from "node:fs"
import path from "node:path"

const { SESSION, DATABASE, DATA, CLAUDE } = process.env
const database = new Database(DATABASE, { readwrite: true })
database.run("pragma busy_timeout = 2000")
const row = (statement, ...values) => database.query(statement).get(...values)
const list = (folder) => (fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => path.join(folder, name)) : [])
const session = row("select project_id, time_created from session_v2 where id = ?", SESSION)

// The output of every command is saved, under a name that gives only the time: its milliseconds modulo 2^36.
// A file that another session may have written, and that this one does not name, goes when that session does.
function deleteOutput(folder, project) {
  for (const file of list(folder)) {
    const name = path.basename(file).match(/^(?:sh|tool)_([0-9a-f]{9})\w+/)
    if (!name) continue
    const time = session.time_created + ((parseInt(name[1], 16) - (session.time_created % 2 ** 36) + 2 ** 36) % 2 ** 36)
    const writers = database.query(`select distinct m.session_id from session_v2 s join session_message m on m.session_id = s.id
      where s.project_id like ?1 and m.type = 'assistant' and m.time_created <= ?2 and m.time_updated + 5000 >= ?2
      and coalesce(m.data ->> '$.time.completed', ?2) >= ?2`).values(project, time).flat()
    const named = () => row("select 1 from session_message where session_id = ? and instr(data, ?)", SESSION, name[0])
    if (writers.includes(SESSION) && (writers.length === 1 || named())) fs.rmSync(file, { force: true })
  }
}
deleteOutput(path.join(DATA, "shell", session.project_id), session.project_id)
deleteOutput(path.join(DATA, "tool-output"), "%")

// A claude-agent model runs in Claude Code, which keeps transcripts of its own. OpenCode records only the latest, and
// none if it is killed early, so they are known by their first message. The user's own do not come from the SDK.
if (row("select 1 from session_v2 where id = ? and model ->> 'providerID' = 'claude-agent'", SESSION)) {
  const prompt = row("select data ->> 'text' as text from session_message where session_id = ? and type = 'user' order by seq", SESSION)?.text
  for (const file of fs.globSync("projects/*/*.jsonl", { cwd: CLAUDE }).map((name) => path.join(CLAUDE, name))) {
    if (fs.statSync(file).mtimeMs < session.time_created) continue
    const first = Bun.JSONL.parseChunk(fs.readFileSync(file, "utf8")).values.find((line) => line.type === "user")
    if (!first?.entrypoint?.startsWith("sdk") || ![first.message.content].flat().some((part) => (part.text ?? part) === prompt)) continue
    fs.rmSync(file.slice(0, -".jsonl".length), { recursive: true, force: true }) // its long tool results
    fs.rmSync(file, { force: true })
  }
  database.run("delete from kv where key like 'plugin:%:sessions/' || ?", [SESSION])
}
