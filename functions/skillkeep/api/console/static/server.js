// Calls to the server, and the dialog for a session that has ended.

const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

class Refusal extends Error {
  constructor(message, code = "") {
    super(message);
    this.code = code;
  }
}

/** Resolves to whether the person chose the button whose value is "yes". */
function ask(dialog) {
  if (!dialog.open) {
    dialog.returnValue = "";
    dialog.showModal();
  }
  return new Promise((answer) => {
    dialog.addEventListener("close", () => answer(dialog.returnValue === "yes"), { once: true });
  });
}

/**
 * Like fetch, but it repeats a request that was throttled, and so never reached the server.
 * The gateway also answers 503 when it has waited 30 seconds, by which time the patience is over.
 */
async function fetchPatiently(url, options) {
  const end = Date.now() + 15_000;
  for (let wait = 200; ; wait *= 2) {
    const response = await fetch(url, options);
    if (![429, 503].includes(response.status) || Date.now() > end) return response;
    const body = await response.clone().json().catch(() => null);
    // The gateway's own errors are JSON with no code.
    if (!body || body.error) return response;
    await pause(Math.min(wait, 3000) * (0.5 + Math.random() / 2));
  }
}

async function post(action, values, headers) {
  try {
    const response = await fetchPatiently(`/console/do/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "Skillkeep-Org": document.body.dataset.org, ...headers },
      body: JSON.stringify(values),
    });
    const body = await response.json();
    if (response.ok || body.error) return body;
  } catch {
    // The same advice holds for no answer and for one that is not ours.
  }
  throw new Refusal("The server could not be reached. Check your connection, and try again.", "offline");
}

/** Resolves to `{result}` or `{html}`. */
async function call(action, values, headers = {}) {
  for (;;) {
    const body = await post(action, values, headers);
    if (!body.error) return body;
    if (body.error !== "unauthorized" || !(await ask(document.getElementById("signed-out")))) {
      throw new Refusal(body.message, body.error);
    }
  }
}

/** For what the person did not ask for, and so is not to be interrupted by a dialog. */
async function callQuietly(action, values) {
  const body = await post(action, values);
  if (body.error) throw new Refusal(body.message, body.error);
  return body;
}

/** For asking after work that goes on without us: it outlasts a few failures of the asking. */
async function poll(action, values) {
  for (let failures = 0; ; failures++) {
    try {
      return await call(action, values);
    } catch (error) {
      if (failures === 5 || !["offline", "registry_unavailable"].includes(error.code)) throw error;
      await pause(1000);
    }
  }
}
