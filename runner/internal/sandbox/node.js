// Node.js loads this first at reduced containment, to stand in for what the kernel refuses there.
const fs = require("fs")
const os = require("os")

const orElse = (real, standIn) => () => {
  try {
    return real()
  } catch {
    return standIn()
  }
}

// This reads /proc/self. Without it, Yarn stops and Vitest hangs.
const rss = orElse(process.memoryUsage.rss, () => process.resourceUsage().maxRSS * 1024)
process.memoryUsage = orElse(process.memoryUsage, () => {
  const heap = require("v8").getHeapStatistics()
  return { rss: rss(), heapTotal: heap.total_heap_size, heapUsed: heap.used_heap_size, external: heap.external_memory, arrayBuffers: 0 }
})
process.memoryUsage.rss = rss

// Development servers ask for this as they start.
os.networkInterfaces = orElse(os.networkInterfaces, () => ({
  lo: [{ address: "127.0.0.1", netmask: "255.0.0.0", family: "IPv4", mac: "00:00:00:00:00:00", internal: true, cidr: "127.0.0.1/8" }],
}))

// Yarn reads the settings of every folder above its own, and stops at the user's, which it can see but not open.
const unlessUsers = file => {
  const match = typeof file === "string" && file.match(/^(.*\/)\.(npmrc|yarnrc|yarnrc\.yml)$/)
  return match && __dirname.startsWith(match[1]) ? file + ".absent" : file
}
for (const name of ["exists", "existsSync", "readFileSync"]) {
  fs[name] = new Proxy(fs[name], { apply: (real, self, [file, ...rest]) => real.call(self, unlessUsers(file), ...rest) })
}
