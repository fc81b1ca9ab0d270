// Prints OpenCode's catalog of models, cut down to the providers in $PROVIDERS.
// It looks where OpenCode does, in the same order.
import { Database } from "bun:sqlite"

function downloaded() {
  try {
    const row = new Database(process.env.DATABASE, { readonly: true })
      .query("select value from kv where key like 'models-dev:%' and key not like '%:meta' order by time_updated desc")
      .get()
    return JSON.parse(row.value).body
  } catch {} // There is no database yet, or no catalog in it.
}

// The catalog that the program was built with lies near its end as UTF-16, between two NULs.
async function builtIn() {
  const self = Bun.file(process.execPath)
  const program = Buffer.from(await self.slice(self.size - 48e6).arrayBuffer())
  let start = program.lastIndexOf(Buffer.from('"env":["ANTHROPIC_API_KEY"]', "utf16le"))
  let end = start
  while (program.readUInt16LE(start - 2) !== 0) start -= 2
  while (program.readUInt16LE(end) !== 0) end += 2
  const text = program.toString("utf16le", start, end)
  return text.slice(text.indexOf("{"))
}

const file = process.env.OPENCODE_MODELS_PATH
const catalog = JSON.parse(file ? await Bun.file(file).text() : (downloaded() ?? (await builtIn())))
const wanted = process.env.PROVIDERS.split(" ")
console.log(JSON.stringify(Object.fromEntries(Object.entries(catalog).filter(([id]) => wanted.includes(id)))))
