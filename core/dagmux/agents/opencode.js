// dagmux's plugin for opencode. It turns opencode's events into those of `dagmux worker hook`,
// and sends the worker's messages as prompts, so that no key is ever pressed in its pane.

import { execFile } from "node:child_process"
import { readdirSync, readFileSync, watch } from "node:fs"

const { DAGMUX_BIN, DAGMUX_MAILBOX, DAGMUX_OPENCODE } = process.env
const NUDGE = "Act on the message above."

function hook(name, fields, signal) {
  return new Promise((resolve) => {
    const done = (error, output) => resolve(error || !output ? {} : JSON.parse(output))
    const child = execFile(`${DAGMUX_BIN}/dagmux`, ["worker", "hook", "opencode"], { signal }, done)
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify({ hook_event_name: name, ...fields }))
  })
}

function noted(name) {
  try {
    return readFileSync(`${DAGMUX_MAILBOX}/${name}`, "utf8")
  } catch {
    return ""
  }
}

// Adds rules after the user's own, without changing what those say of anything else.
function allow(permission, kind, patterns) {
  const own = permission[kind] ?? {}
  delete permission[kind] // of the rules that match, the last one decides
  permission[kind] = typeof own === "string" ? { "*": own } : own
  for (const pattern of patterns) permission[kind][pattern] = "allow"
}

// Repeats the user's rules for commands, in their order, for those commands under `dagmux lock`.
function repeatUnderLocks(permission, { anyLock, locks }) {
  if (typeof permission.bash !== "object") return
  for (const [pattern, action] of Object.entries(permission.bash)) {
    const prefixes = action === "allow" ? locks : [anyLock]
    for (const prefix of prefixes) permission.bash[prefix + pattern] = action
  }
}

export const Dagmux = async ({ client }) => {
  if (!DAGMUX_MAILBOX || !DAGMUX_OPENCODE) return {}
  const launch = JSON.parse(DAGMUX_OPENCODE)
  const inbox = `${DAGMUX_MAILBOX}/inbox`
  const asked = new Map()
  const children = new Set()
  const offered = new Map() // the ids of the messages in each prompt that the conversation has yet to show
  let session = launch.session
  let status = "idle"
  let failure, final, choice, unanswered
  let queue = Promise.resolve()

  // Events are reported one after another, so that the engine sees them in order.
  const inTurn = (step) => (queue = queue.then(step).catch(() => {}))
  const tell = (name, fields) => inTurn(() => hook(name, { session_id: session, ...fields }))

  function prompt(text) {
    unanswered = text
    return client.session.promptAsync({ path: { id: session }, body: { ...choice, parts: [{ type: "text", text }] } })
  }

  // opencode files a prompt that comes just as a turn ends, and does not answer it. It is told so once.
  function wake() {
    const isLost = () => unanswered && unanswered !== NUDGE && status === "idle"
    setTimeout(() => inTurn(() => isLost() && prompt(NUDGE)), 1000)
  }

  const deliver = () =>
    inTurn(async () => {
      if (!session || status === "retry" || asked.size || !readdirSync(inbox).length) return
      const { text, ids } = await hook("Inbox", { offered: [...offered.values()].flat() })
      if (!text) return
      offered.set(text, ids)
      await prompt(text)
    })

  function confirm(shown) {
    for (const [text, ids] of offered) {
      if (shown.includes(text)) inTurn(() => hook("Received", { session_id: session, ids }).then(() => offered.delete(text)))
    }
  }

  const reportUsage = () =>
    inTurn(async () => {
      const usage = { tokens: 0, cost: 0 }
      for (const id of [session, ...children]) {
        for (const { info } of (await client.session.messages({ path: { id } })).data ?? []) {
          const { input = 0, output = 0, reasoning = 0, cache = {} } = info.tokens ?? {}
          usage.tokens += input + output + reasoning + (cache.write ?? 0)
          usage.cost += info.cost ?? 0
        }
      }
      await hook("Usage", { session_id: session, usage: { ...usage, cost: usage.cost || null } })
    })

  // One request at a time is before the operator, as in opencode's own dialog.
  async function relay() {
    const [request] = asked.values()
    if (!request || request.waiting) return
    request.waiting = new AbortController()
    await queue
    const { command, ...rest } = request.metadata ?? {}
    const tool_input = command ? { command } : { patterns: request.patterns.join(" "), ...rest }
    const fields = { session_id: session, tool_name: request.permission, tool_input }
    const decision = (await hook("PermissionRequest", fields, request.waiting.signal)).hookSpecificOutput?.decision
    if (!decision) return
    await client.postSessionIdPermissionsPermissionId({
      path: { id: request.sessionID, permissionID: request.id },
      body: { response: decision.behavior === "allow" ? "once" : "reject" },
    })
    if (decision.message) await prompt(`The operator refused that: ${decision.message}`)
  }

  function changeStatus({ type, message, next }) {
    const before = status
    status = type
    if (type === "retry") tell("Retry", { message, resets_at: next / 1000 })
    if (type === "busy" && before === "idle") {
      failure = final = undefined
      tell("Busy")
    }
    if (type === "busy" && before === "retry") status = "retry" // until the model has really answered
    if (type !== "idle" || before === "idle") return
    asked.forEach((request) => request.waiting?.abort())
    asked.clear()
    // A turn that a message has overtaken is not the end of anything.
    const fields = { session_id: session, last_assistant_message: final }
    if (!failure) inTurn(() => status === "idle" && (unanswered ? wake() : hook("Stop", fields)))
    else if (failure.name === "MessageAbortedError") tell("Interrupt")
    else {
      const error = failure.data?.statusCode === 429 ? "rate_limit" : failure.name
      tell("StopFailure", { error, last_assistant_message: failure.data?.message })
    }
    deliver()
  }

  const handlers = {
    "session.created": ({ info }) => (info.parentID ? children.add(info.id) : (session = info.id)),
    "session.status": (event) => event.sessionID === session && changeStatus(event.status),
    "session.error": (event) => event.sessionID === session && (failure = event.error),
    "message.updated": ({ info }) => {
      if (info.sessionID === session && info.role === "user") choice = { model: info.model, agent: info.agent }
    },
    "message.part.updated": ({ part }) => {
      if (part.type === "step-finish") reportUsage()
      if (part.sessionID !== session) return
      if (part.type === "text") confirm(part.text)
      if (part.type === "text" && part.time?.end) final = part.text
      if (part.type === "step-start" && status === "retry") {
        status = "busy"
        tell("Busy")
      }
      if (part.type === "step-start") {
        unanswered = undefined
        deliver()
      }
    },
    "permission.asked": (request) => {
      asked.set(request.id, { ...request })
      relay().catch(() => {})
    },
    "permission.replied": ({ requestID }) => {
      asked.get(requestID)?.waiting?.abort()
      asked.delete(requestID)
      if (asked.size) return void relay().catch(() => {})
      if (status !== "idle") tell("Busy")
      deliver()
    },
  }

  watch(inbox, deliver).unref()
  // A reply that was meant for a `--wait` becomes free without any change in the folder.
  setInterval(deliver, 3000).unref()

  return {
    event: async ({ event }) => void handlers[event.type]?.(event.properties),
    // What stands in the system prompt outlasts both a compaction and a new conversation.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const task = sessionID === session && noted("orientation")
      if (task) system.push(task)
    },
    config: async (config) => {
      const own = config.permission ?? {}
      config.permission = typeof own === "string" ? { "*": own } : own
      repeatUnderLocks(config.permission, launch)
      allow(config.permission, "bash", launch.approved.map((command) => `${command} *`))
      allow(config.permission, "external_directory", launch.folders.map((folder) => `${folder}/*`))
    },
  }
}
