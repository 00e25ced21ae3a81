// A conversation with a skill. The server has its turns, and the page only catches up with them.

// A request that was on its way during a reload arrives within the gateway's 30 seconds, or never.
const ARRIVAL_MILLISECONDS = 30_000;

function holdConversation(form) {
  const turns = document.getElementById("turns");
  const { conversation, skill, revision } = form.dataset;
  const draft = new Draft(form);
  const offline = Object.assign(document.createElement("p"), { className: "notice warning", role: "status" });
  offline.textContent = "The connection is lost. The work goes on, and this page will pick it up.";
  let isFollowing = false;
  let hasNews = false;
  let awaitedUntil = Date.now() + ARRIVAL_MILLISECONDS;

  const seen = () => turns.lastElementChild?.dataset.run;
  const isRunning = () => turns.lastElementChild?.dataset.status === "running";
  const isAwaited = () => draft.unanswered && Date.now() < awaitedUntil;

  function nameInUrl(search) {
    history.replaceState(null, "", `?${new URLSearchParams(search)}`);
    draft.save();
  }

  function settle() {
    document.getElementById("prompt").textContent = turns.querySelector("[data-continues]") ? "Your reply" : "Your request";
    if (!seen()) return;
    if (location.search !== `?conversation=${conversation}`) nameInUrl({ conversation });
    const sent = draft.unanswered;
    if (!sent || sent.seen === seen()) return;
    // The new turn may be another tab's.
    const said = turns.lastElementChild.querySelector(".said").childNodes[1].textContent;
    const start = (words) => words.replace(/\s+/g, "").slice(0, 1000);
    if (start(said) !== start(sent.request)) return;
    draft.clearSent();
    if (!("busy" in form.dataset)) outcomeOf(form).replaceChildren();
  }

  /** Shows a run's end from its top, and a going one so that Stop is in view. */
  function bringIntoView() {
    const last = turns.lastElementChild;
    if (isRunning()) last.querySelector(".card").scrollIntoView({ block: "nearest" });
    else last?.scrollIntoView();
  }

  function show(html) {
    const fresh = document.createRange().createContextualFragment(html).firstElementChild;
    const last = turns.lastElementChild;
    document.getElementById("trial")?.replaceWith(fresh.nextElementSibling ?? "");
    if (fresh.dataset.since && fresh.dataset.since === seen()) {
      const first = fresh.firstElementChild;
      // Only the words change, so that a press on Stop and a half-written rating are not lost.
      if (first.dataset.status === last.dataset.status) {
        last.querySelector(".working")?.replaceWith(first.querySelector(".working"));
        first.remove();
      } else last.remove();
      turns.append(...fresh.children);
    } else if (fresh.children.length) turns.replaceChildren(...fresh.children);
    settle();
    if (turns.lastElementChild === last) return;
    if (!isRunning()) {
      form.querySelector("[data-waiting]")?.remove();
      if (document.activeElement === draft.text && draft.text.value) return;
      turns.lastElementChild.focus({ preventScroll: true });
    }
    bringIntoView();
  }

  /** Catches up with the server, and goes on until no run is going. It outlasts any outage. */
  async function follow() {
    hasNews = true;
    if (isFollowing) return;
    isFollowing = true;
    while (hasNews || isRunning() || isAwaited()) {
      hasNews = false;
      try {
        const asked = { conversation, seen: seen(), wait: isRunning() ? 1 : 0 };
        const { html } = await (isRunning() ? call : callQuietly)("show_turns", asked);
        offline.remove();
        show(html);
        // It has expired, or was withdrawn.
        if (!html.includes("<article") && isRunning()) return location.reload();
        if (!hasNews && !isRunning() && isAwaited()) await pause(1000);
      } catch (error) {
        if (!["offline", "registry_unavailable"].includes(error.code)) {
          if (isRunning()) showError(form, error);
          break;
        }
        if (isRunning()) turns.after(offline);
        hasNews = true;
        await pause(1000);
      }
    }
    isFollowing = false;
  }

  async function send() {
    const request = draft.text.value;
    if (!request.trim()) throw new Refusal("Say what you need.");
    if (isRunning()) {
      const line = Object.assign(document.createElement("p"), { className: "notice" });
      line.textContent = "The last answer is still on its way. Wait for it or stop it, and then send this.";
      line.dataset.waiting = "";
      return outcomeOf(form).replaceChildren(line);
    }
    // Before anything is sent, so that a reload finds what becomes of it.
    if (!seen()) nameInUrl({ skill, ...(revision && { revision }), conversation });
    showProgress(form, "Sending…");
    const sent = { request, files: await draft.uploaded(), seen: seen() };
    draft.setUnanswered(sent);
    awaitedUntil = 0;
    try {
      // A later turn stays on its draft by itself, and leaves it once that is closed.
      await call("start_run", { ...sent, conversation, skill, revision: (!sent.seen && revision) || undefined });
      if (draft.unanswered) draft.clearSent();
      outcomeOf(form).replaceChildren();
    } catch (error) {
      if (["offline", "registry_unavailable"].includes(error.code)) awaitedUntil = Date.now() + ARRIVAL_MILLISECONDS;
      else draft.setUnanswered(undefined);
      throw error;
    } finally {
      follow();
    }
  }

  function act(action, values) {
    outcomeOf(form).replaceChildren();
    call(action, values).catch((error) => showError(form, error)).finally(follow);
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    working(form, send);
  });
  draft.text.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  turns.addEventListener("click", ({ target }) => {
    if (target.matches("[data-stop]")) act("cancel_run", { runId: seen() });
    if (target.matches("[data-again]")) act("repeat_run", { conversation, seen: seen() });
  });
  // Another tab, or the person's agent, may have gone on meanwhile.
  for (const type of ["focus", "online"]) addEventListener(type, follow);
  addEventListener("pageshow", ({ persisted }) => persisted && follow());
  document.addEventListener("visibilitychange", () => document.hidden || follow());

  settle();
  if (turns.children.length > 1 || isRunning()) bringIntoView();
  if (isRunning() || isAwaited()) follow();
}

document.querySelectorAll("form#ask").forEach(holdConversation);
